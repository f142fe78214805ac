#include "mqd/merge.h"

#include "mqd/debugger.h"

#include <string.h>

/* What an entry must share with its twin in the other view. */
enum likeness { SAME_BUFFER, SAME_ENVELOPE, SAME_TAG };

/* An entry in a list that is sorted by that. */
struct candidate {
    uint64_t likeness;
    struct view_entry *entry;
    const struct view_comm *comm;
};

struct merge {
    struct view *recorded, *library;
    struct view_comm **twins; /* for each of the library's communicators: the recorded one, or NULL */
    struct vector ours, theirs; /* the candidates of each */
    bool across_comms; /* where one peer has different local ranks */
    bool failed;
};

static struct view_comm *comm_at(const struct view *view, size_t index)
{
    return VECTOR_AT(view->comms, struct view_comm, index);
}

static bool is_single(const struct view_entry *entry)
{
    return !entry->paired && !entry->is_probe && !(entry->detail.flags & MQSX_INTERNAL);
}

/* Newest first, because of several like operations the oldest are the ones that the library has finished. */
static void add_candidates(struct merge *merge, const struct view_comm *comm, int op_class,
                           enum likeness likeness, struct vector *ret)
{
    /* For a rank that is alone in its communicator, a library need not tell any source from the only one. */
    bool ignores_peer = likeness == SAME_TAG || comm->size + comm->remote_size == 1;
    for (size_t i = comm->entries[op_class].count; i-- > 0 && !merge->failed;) {
        struct view_entry *entry = VECTOR_AT(comm->entries[op_class], struct view_entry, i);
        bool is_recorded = entry->detail.sources & MQSX_FROM_RECORDER;
        if (!is_single(entry) || (likeness == SAME_TAG && !is_recorded && entry->local_peer != RECORD_NONE))
            continue;
        /* The library knows a send's peer as a process, and a receive's only as a number. */
        bool by_process = merge->across_comms && op_class == mqs_pending_sends;
        uint64_t peer = ignores_peer ? 0 : (uint32_t)(by_process ? entry->peer : entry->local_peer);
        uint64_t envelope = record_hash(peer << 32 | (uint32_t)entry->tag);
        struct candidate *candidate = vector_push(ret, sizeof *candidate);
        if (candidate)
            *candidate =
                (struct candidate){ envelope + (likeness == SAME_BUFFER ? entry->buffer : 0), entry, comm };
        merge->failed |= !candidate;
    }
}

static void merge_entry(struct view_entry *recorded, struct view_entry *found)
{
    recorded->paired = found->paired = true;
    if (found->may_be_matched) /* so the library must not seem to vouch for the status */
        return;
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
}

/* How many candidates from `first` on have this likeness. */
static size_t count_alike(const struct vector *candidates, size_t first, uint64_t likeness)
{
    size_t end = first;
    while (end < candidates->count && VECTOR_AT(*candidates, struct candidate, end)->likeness == likeness)
        end++;
    return end - first;
}

/* Uses up the candidates. Returns whether any were paired. */
static bool pair_candidates(struct merge *merge)
{
    merge->failed |= !vector_sort(&merge->ours, sizeof(struct candidate)) ||
                     !vector_sort(&merge->theirs, sizeof(struct candidate));
    bool any = false;
    for (size_t i = 0, j = 0; !merge->failed && i < merge->ours.count && j < merge->theirs.count;) {
        const struct candidate *ours = VECTOR_AT(merge->ours, struct candidate, i);
        const struct candidate *theirs = VECTOR_AT(merge->theirs, struct candidate, j);
        uint64_t likeness = ours->likeness < theirs->likeness ? ours->likeness : theirs->likeness;
        size_t our_count = count_alike(&merge->ours, i, likeness);
        size_t their_count = count_alike(&merge->theirs, j, likeness);
        /* Age tells which are left only within one communicator. */
        bool certain = our_count <= their_count || ours[0].comm == ours[our_count - 1].comm;
        for (size_t k = 0; certain && k < our_count && k < their_count; k++) {
            merge_entry(ours[k].entry, theirs[k].entry);
            any = true;
        }
        i += our_count;
        j += their_count;
    }
    merge->ours.count = merge->theirs.count = 0;
    return any;
}

/* A receive that the record lacks could be taken for an earlier one with its envelope, which has been
 * matched.
 */
static enum likeness loosest_likeness(const struct merge *merge, int op_class)
{
    return op_class == mqs_pending_receives && merge->recorded->gap[op_class] ? SAME_BUFFER : SAME_TAG;
}

static bool pair_comms(struct merge *merge, const struct view_comm *ours, const struct view_comm *theirs,
                       enum likeness likeness)
{
    bool any = false;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        if (!ours->entries[op_class].count || likeness > loosest_likeness(merge, op_class))
            continue;
        add_candidates(merge, ours, op_class, likeness, &merge->ours);
        add_candidates(merge, theirs, op_class, likeness, &merge->theirs);
        any |= pair_candidates(merge);
    }
    return any;
}

/* The predefined communicators of the standard ABI have handles that the library's objects do not hold. */
static uint64_t predefined_key(const struct view_comm *comm)
{
    return strcmp(comm->name, "MPI_COMM_WORLD") == 0  ? UINT64_MAX
           : strcmp(comm->name, "MPI_COMM_SELF") == 0 ? UINT64_MAX - 1
                                                      : 0;
}

/* A handle that was freed and used again is the newest's, and a name is the oldest's. */
static void index_handles(struct merge *merge, struct map *ret)
{
    for (size_t i = 0, earlier; i < merge->recorded->comms.count && !merge->failed; i++) {
        const struct view_comm *comm = comm_at(merge->recorded, i);
        uint64_t name = predefined_key(comm);
        if (comm->handle)
            merge->failed |= !map_put(ret, comm->handle, i) ||
                             (name && !map_get(ret, name, &earlier) && !map_put(ret, name, i));
    }
}

/* A handle is a number in MPICH's own ABI, and the object's address in the others. */
static struct view_comm *find_twin(const struct merge *merge, const struct map *handles,
                                   const struct view_comm *comm)
{
    const uint64_t keys[] = { comm->address, comm->handle, (uint64_t)(int32_t)comm->handle,
                              predefined_key(comm) };
    for (size_t i = 0, position; i < sizeof keys / sizeof *keys; i++) {
        struct view_comm *twin =
            map_get(handles, keys[i], &position) ? comm_at(merge->recorded, position) : NULL;
        if (twin && !twin->address && (twin->size == comm->size || twin->size == 0))
            return twin;
    }
    return NULL;
}

/* For a communicator that the recorder did not see being made. */
static void adopt_members(struct view_comm *ours, struct view_comm *theirs)
{
    ours->local_rank = theirs->local_rank;
    ours->size = theirs->size;
    ours->remote_size = theirs->remote_size;
    vector_clear(&ours->runs);
    ours->runs = theirs->runs;
    theirs->runs = (struct vector){ 0 };
    view_find_peers(ours);
}

static void pair_twins(struct merge *merge)
{
    struct map handles = { 0 };
    index_handles(merge, &handles);
    for (size_t i = 0; i < merge->library->comms.count && !merge->failed; i++) {
        struct view_comm *comm = comm_at(merge->library, i);
        struct view_comm *twin = find_twin(merge, &handles, comm);
        if (twin && twin->size == 0 && !twin->freed)
            adopt_members(twin, comm);
        /* The library may have given a freed handle to a communicator of its own, so that takes a shared
         * operation too. */
        if (!twin || (!pair_comms(merge, twin, comm, SAME_BUFFER) && twin->freed))
            continue;
        pair_comms(merge, twin, comm, SAME_ENVELOPE);
        pair_comms(merge, twin, comm, SAME_TAG);
        twin->address = comm->address;
        merge->twins[i] = twin;
    }
    map_clear(&handles);
}

/* UCX's operations do not keep their communicator alive. The library then lists them under a stand-in, or
 * under the next communicator that got the same context. */
static void pair_orphans(struct merge *merge, int op_class, enum likeness likeness)
{
    for (size_t i = 0; i < merge->recorded->comms.count; i++) {
        const struct view_comm *comm = comm_at(merge->recorded, i);
        if (comm->freed && !comm->address)
            add_candidates(merge, comm, op_class, likeness, &merge->ours);
    }
    for (size_t i = 0; merge->ours.count && i < merge->library->comms.count; i++) {
        const struct view_comm *comm = comm_at(merge->library, i);
        if (likeness == SAME_BUFFER || !comm->address || merge->twins[i])
            add_candidates(merge, comm, op_class, likeness, &merge->theirs);
    }
    pair_candidates(merge);
}

static bool has_single(const struct vector *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        if (is_single(VECTOR_AT(*entries, struct view_entry, i)))
            return true;
    return false;
}

/* A recorded receive that the library's whole list lacks has been matched. */
static void mark_matched(const struct merge *merge, struct view_comm *ours, const struct view_comm *theirs)
{
    enum { RECEIVES = mqs_pending_receives };
    if (merge->library->gap[RECEIVES] ||
        (loosest_likeness(merge, RECEIVES) == SAME_BUFFER && has_single(&theirs->entries[RECEIVES])))
        return;
    for (size_t i = 0; i < ours->entries[RECEIVES].count; i++)
        if (!VECTOR_AT(ours->entries[RECEIVES], struct view_entry, i)->paired)
            VECTOR_AT(ours->entries[RECEIVES], struct view_entry, i)->status = mqs_st_matched;
}

/* Returns how many are left. */
static size_t drop_paired(struct view_comm *comm)
{
    size_t left = 0;
    for (struct vector *entries = comm->entries; entries < comm->entries + VIEW_CLASSES; entries++) {
        size_t kept = 0;
        for (size_t i = 0; i < entries->count; i++)
            if (!VECTOR_AT(*entries, struct view_entry, i)->paired)
                *VECTOR_AT(*entries, struct view_entry, kept++) = *VECTOR_AT(*entries, struct view_entry, i);
        left += entries->count = kept;
    }
    return left;
}

static void move_entries(struct merge *merge, struct vector *from, struct vector *to)
{
    if (!to->items) {
        *to = *from;
        *from = (struct vector){ 0 };
    }
    for (size_t i = 0; i < from->count && !merge->failed; i++) {
        struct view_entry *added = vector_push(to, sizeof *added);
        if (added)
            *added = *VECTOR_AT(*from, struct view_entry, i);
        merge->failed |= !added;
    }
}

/* Adds what only the library knows. */
static void add_rest(struct merge *merge)
{
    for (size_t i = 0; i < merge->library->comms.count; i++) {
        struct view_comm *comm = comm_at(merge->library, i), *twin = merge->twins[i];
        if (!twin)
            continue;
        mark_matched(merge, twin, comm);
        drop_paired(comm);
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            move_entries(merge, &comm->entries[op_class], &twin->entries[op_class]);
    }
    /* This moves the twins. */
    for (size_t i = 0; i < merge->library->comms.count && !merge->failed; i++) {
        struct view_comm *comm = comm_at(merge->library, i);
        if (merge->twins[i] || (!drop_paired(comm) && !merge->recorded->gap[mqs_pending_receives]))
            continue;
        struct view_comm *added = vector_push(&merge->recorded->comms, sizeof *added);
        if (added) {
            *added = *comm;
            *comm = (struct view_comm){ 0 };
        }
        merge->failed |= !added;
    }
}

static bool merge_comms(struct view *recorded, struct view *library)
{
    struct merge merge = { .recorded = recorded, .library = library };
    merge.twins = debugger_allocate((library->comms.count + 1) * sizeof(struct view_comm *));
    if (!merge.twins)
        return false;
    pair_twins(&merge);
    merge.across_comms = true;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        pair_orphans(&merge, op_class, SAME_BUFFER);
        if (loosest_likeness(&merge, op_class) >= SAME_ENVELOPE)
            pair_orphans(&merge, op_class, SAME_ENVELOPE);
    }
    add_rest(&merge);
    vector_clear(&merge.ours);
    vector_clear(&merge.theirs);
    debugger_free(merge.twins);
    return !merge.failed;
}

void merge_views(struct view *recorded, struct view *library)
{
    bool merged = merge_comms(recorded, library);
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
