#include "mqd/merge.h"

#include <string.h>

/* An entry in a list that is sorted by what its twin in the other view would share with it. */
struct candidate {
    uint64_t likeness;
    struct view_entry *entry;
};

static bool is_merged(const struct view_entry *entry)
{
    return (entry->detail.sources & MQSX_FROM_RECORDER) && (entry->detail.sources & ~MQSX_FROM_RECORDER);
}

enum likeness { SAME_BUFFER, SAME_ENVELOPE, SAME_TAG };

/* Newest first, because of several like operations the oldest are the ones that the library has finished. */
static bool list_candidates(const struct vector *entries, enum likeness likeness, bool alone,
                            struct vector *ret)
{
    for (size_t i = entries->count; i-- > 0;) {
        struct view_entry *entry = VECTOR_AT(*entries, struct view_entry, i);
        bool peer_unread = entry->local_peer == RECORD_NONE;
        bool is_recorded = entry->detail.sources & MQSX_FROM_RECORDER;
        if (is_merged(entry) || (entry->detail.flags & MQSX_INTERNAL) ||
            (likeness == SAME_TAG && !is_recorded && !peer_unread))
            continue;
        struct candidate *candidate = vector_push(ret, sizeof *candidate);
        if (!candidate)
            return false;
        uint64_t peer = likeness == SAME_TAG || alone ? 0 : (uint32_t)entry->local_peer;
        uint64_t envelope = record_hash(peer << 32 | (uint32_t)entry->tag);
        *candidate = (struct candidate){ envelope + (likeness == SAME_BUFFER ? entry->buffer : 0), entry };
    }
    return vector_sort(ret, sizeof(struct candidate));
}

static void merge_entry(struct view_entry *recorded, struct view_entry *found)
{
    recorded->status = found->status;
    recorded->detail.sources |= found->detail.sources;
    recorded->detail.flags |= found->detail.flags & MQSX_AWAITS_RECEIVER;
    if ((recorded->detail.flags & ~found->detail.flags) & MQSX_BYTES_UNREAD) {
        recorded->bytes = found->bytes;
        recorded->detail.flags &= ~MQSX_BYTES_UNREAD;
    }
    if (found->detail.data) {
        recorded->detail.data = found->detail.data;
        recorded->detail.data_bytes = found->detail.data_bytes;
    }
    found->detail.sources |= MQSX_FROM_RECORDER;
}

/* For a rank that is `alone` in its communicator, a library need not tell any source from the only one. */
static bool pair_up(const struct vector *recorded, const struct vector *found, enum likeness likeness,
                    bool alone)
{
    struct vector left = { 0 }, right = { 0 };
    bool listed =
        list_candidates(recorded, likeness, alone, &left) && list_candidates(found, likeness, alone, &right);
    for (size_t i = 0, j = 0; listed && i < left.count && j < right.count;) {
        const struct candidate *ours = VECTOR_AT(left, struct candidate, i);
        const struct candidate *theirs = VECTOR_AT(right, struct candidate, j);
        if (ours->likeness == theirs->likeness)
            merge_entry(ours->entry, theirs->entry);
        i += ours->likeness <= theirs->likeness;
        j += theirs->likeness <= ours->likeness;
    }
    vector_clear(&left);
    vector_clear(&right);
    return listed;
}

/* With `found_all`, a recorded operation that the library does not list has been matched. */
static bool merge_queue(struct vector *recorded, struct vector *found, bool found_all, bool alone)
{
    if (!recorded->items) {
        *recorded = *found;
        *found = (struct vector){ 0 };
        return true;
    }
    for (enum likeness likeness = SAME_BUFFER; likeness <= SAME_TAG; likeness++)
        if (!pair_up(recorded, found, likeness, alone))
            return false;
    for (size_t i = 0; found_all && i < recorded->count; i++)
        if (!is_merged(VECTOR_AT(*recorded, struct view_entry, i)))
            VECTOR_AT(*recorded, struct view_entry, i)->status = mqs_st_matched;
    for (size_t i = 0; i < found->count; i++) {
        const struct view_entry *entry = VECTOR_AT(*found, struct view_entry, i);
        if (is_merged(entry))
            continue;
        struct view_entry *added = vector_push(recorded, sizeof *added);
        if (!added)
            return false;
        *added = *entry;
    }
    return true;
}

/* A handle is a number in MPICH's own ABI, and the object's address in the others. The predefined
 * communicators of the standard ABI have neither. A handle that was freed and used again is the newest's. */
static struct view_comm *find_twin(const struct view *recorded, size_t count, const struct view_comm *comm)
{
    bool predefined = strcmp(comm->name, "MPI_COMM_WORLD") == 0 || strcmp(comm->name, "MPI_COMM_SELF") == 0;
    struct view_comm *namesake = NULL;
    for (size_t i = count; i-- > 0;) {
        struct view_comm *twin = VECTOR_AT(recorded->comms, struct view_comm, i);
        if (!twin->handle || twin->address || twin->size != comm->size)
            continue;
        if (twin->handle == comm->address || twin->handle == comm->handle ||
            twin->handle == (uint64_t)(int32_t)comm->handle)
            return twin;
        if (predefined && strcmp(twin->name, comm->name) == 0)
            namesake = twin;
    }
    return namesake;
}

static bool has_entries(const struct view_comm *comm)
{
    return comm->entries[mqs_pending_sends].count || comm->entries[mqs_pending_receives].count ||
           comm->entries[mqs_unexpected_messages].count;
}

static bool merge_comm(struct view *recorded, size_t recorded_count, struct view_comm *comm, bool all_posted)
{
    struct view_comm *twin = find_twin(recorded, recorded_count, comm);
    if (twin) {
        twin->address = comm->address;
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            if (!merge_queue(&twin->entries[op_class], &comm->entries[op_class],
                             all_posted && op_class == mqs_pending_receives,
                             comm->size + comm->remote_size == 1))
                return false;
    } else if (has_entries(comm) || recorded->gap[mqs_pending_receives]) {
        struct view_comm *added = vector_push(&recorded->comms, sizeof *added);
        if (!added)
            return false;
        *added = *comm;
        *comm = (struct view_comm){ 0 };
    }
    return true;
}

void merge_views(struct view *recorded, struct view *library)
{
    size_t recorded_count = recorded->comms.count;
    bool merged = true;
    for (size_t i = 0; merged && i < library->comms.count; i++)
        merged = merge_comm(recorded, recorded_count, VECTOR_AT(library->comms, struct view_comm, i),
                            !library->gap[mqs_pending_receives]);
    if (!merged)
        view_clear(recorded);
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        bool library_knows_more = op_class == mqs_unexpected_messages || !library->gap[op_class] ||
                                  (library->seen[op_class] && !recorded->seen[op_class]);
        if (!merged)
            recorded->gap[op_class] = "the debugger ran out of memory";
        else if (recorded->gap[op_class] && library_knows_more)
            recorded->gap[op_class] = library->gap[op_class];
        recorded->seen[op_class] |= merged && library->seen[op_class];
    }
    view_clear(library);
}
