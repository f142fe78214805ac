#include "mqd/merge_views.h"

#include "mqd/debugger.h"

#include <string.h>

/* What two entries must share to count as the same operation, from the strictest rule to the loosest. */
enum pairing_rule { SAME_BUFFER, SAME_ENVELOPE, SAME_TAG };

/* An entry that may be paired. Its key is a hash of what the rule compares. */
struct merge_candidate {
    uint64_t key;
    struct view_entry *entry;
    const struct view_comm *comm;
};

struct view_merge {
    struct view *recorded, *library;
    struct view_comm **partners; /* for each of the library's communicators: the recorded one, or NULL */
    struct vector ours, theirs; /* the candidates of each */
    bool across_comms; /* comparing different communicators, in which a peer's local rank differs */
    bool failed;
};

static bool can_pair(const struct view_entry *entry)
{
    return !entry->paired && !entry->is_probe && !(entry->detail.flags & MQSX_INTERNAL);
}

/* Adds the newest first, because among equal operations the library has finished the oldest ones. */
static void add_candidates(struct view_merge *merge, const struct view_comm *comm, int op_class,
                           enum pairing_rule rule, struct vector *ret)
{
    /* In a communicator of one rank, a library need not distinguish MPI_ANY_SOURCE from that rank. */
    bool ignores_peer = rule == SAME_TAG || comm->size + comm->remote_size == 1;
    for (size_t i = comm->entries[op_class].count; i-- > 0 && !merge->failed;) {
        struct view_entry *entry = VECTOR_AT(comm->entries[op_class], struct view_entry, i);
        bool is_recorded = entry->detail.sources & MQSX_FROM_RECORDER;
        if (!can_pair(entry) || (rule == SAME_TAG && !is_recorded && entry->local_peer != RECORD_NONE))
            continue;
        /* The library knows a send's peer as a process, and a receive's only as a number. */
        bool by_process = merge->across_comms && op_class == mqs_pending_sends;
        uint64_t peer = ignores_peer ? 0 : (uint32_t)(by_process ? entry->peer : entry->local_peer);
        uint64_t envelope = record_hash(peer << 32 | (uint32_t)entry->tag);
        struct merge_candidate candidate = { envelope + (rule == SAME_BUFFER ? entry->buffer : 0), entry,
                                             comm };
        merge->failed |= !vector_append(ret, &candidate, sizeof candidate);
    }
}

static void merge_entry(struct view_entry *recorded, struct view_entry *found)
{
    recorded->paired = found->paired = true;
    if (found->may_be_matched) /* the library must not seem to confirm the status */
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

/* Counts the candidates from `first` on that have this key. */
static size_t count_with_key(const struct vector *candidates, size_t first, uint64_t key)
{
    size_t end = first;
    while (end < candidates->count && VECTOR_AT(*candidates, struct merge_candidate, end)->key == key)
        end++;
    return end - first;
}

/* Pairs the candidates, and empties both lists. Returns whether any were paired. */
static bool pair_candidates(struct view_merge *merge)
{
    merge->failed |= !vector_sort(&merge->ours, sizeof(struct merge_candidate)) ||
                     !vector_sort(&merge->theirs, sizeof(struct merge_candidate));
    bool any = false;
    for (size_t i = 0, j = 0; !merge->failed && i < merge->ours.count && j < merge->theirs.count;) {
        const struct merge_candidate *ours = VECTOR_AT(merge->ours, struct merge_candidate, i);
        const struct merge_candidate *theirs = VECTOR_AT(merge->theirs, struct merge_candidate, j);
        uint64_t key = ours->key < theirs->key ? ours->key : theirs->key;
        size_t our_count = count_with_key(&merge->ours, i, key);
        size_t their_count = count_with_key(&merge->theirs, j, key);
        /* If the library has fewer, the newest are the ones left. Age is known only within one
         * communicator. */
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

/* If the record is incomplete, a receive that it lacks could be mistaken for an earlier one with the same
 * envelope, which has been matched. Then receives must share their buffer too. */
static enum pairing_rule loosest_rule(const struct view_merge *merge, int op_class)
{
    return op_class == mqs_pending_receives && merge->recorded->unread_reason[op_class] ? SAME_BUFFER
                                                                                        : SAME_TAG;
}

static bool pair_comms(struct view_merge *merge, const struct view_comm *ours, const struct view_comm *theirs,
                       enum pairing_rule rule)
{
    bool any = false;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        if (!ours->entries[op_class].count || rule > loosest_rule(merge, op_class))
            continue;
        add_candidates(merge, ours, op_class, rule, &merge->ours);
        add_candidates(merge, theirs, op_class, rule, &merge->theirs);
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

/* A reused handle maps to its newest communicator, and a predefined name to its oldest. */
static void index_handles(struct view_merge *merge, struct map *ret)
{
    for (size_t i = 0, earlier; i < merge->recorded->comms.count && !merge->failed; i++) {
        const struct view_comm *comm = view_comm_at(merge->recorded, i);
        uint64_t name = predefined_key(comm);
        if (comm->handle)
            merge->failed |= !map_put(ret, comm->handle, i) ||
                             (name && !map_get(ret, name, &earlier) && !map_put(ret, name, i));
    }
}

/* A handle is a number in MPICH's own ABI, and the object's address in the others. */
static struct view_comm *find_recorded_comm(const struct view_merge *merge, const struct map *handles,
                                            const struct view_comm *comm)
{
    const uint64_t keys[] = { comm->address, comm->handle, (uint64_t)(int32_t)comm->handle,
                              predefined_key(comm) };
    for (size_t i = 0, position; i < sizeof keys / sizeof *keys; i++) {
        struct view_comm *partner =
            map_get(handles, keys[i], &position) ? view_comm_at(merge->recorded, position) : NULL;
        if (partner && !partner->address && (partner->size == comm->size || partner->size == 0))
            return partner;
    }
    return NULL;
}

/* For a communicator that the recorder did not see being made. */
static void move_members(struct view_comm *ours, struct view_comm *theirs)
{
    ours->local_rank = theirs->local_rank;
    ours->size = theirs->size;
    ours->remote_size = theirs->remote_size;
    vector_clear(&ours->runs);
    ours->runs = theirs->runs;
    theirs->runs = (struct vector){ 0 };
    view_find_peers(ours);
}

static void pair_by_handle(struct view_merge *merge)
{
    struct map handles = { 0 };
    index_handles(merge, &handles);
    for (size_t i = 0; i < merge->library->comms.count && !merge->failed; i++) {
        struct view_comm *comm = view_comm_at(merge->library, i);
        struct view_comm *partner = find_recorded_comm(merge, &handles, comm);
        if (partner && partner->size == 0 && !partner->freed)
            move_members(partner, comm);
        /* The library may have reused a freed handle for a communicator of its own. So a freed communicator
         * is paired only if the two also share an operation. */
        if (!partner || (!pair_comms(merge, partner, comm, SAME_BUFFER) && partner->freed))
            continue;
        pair_comms(merge, partner, comm, SAME_ENVELOPE);
        pair_comms(merge, partner, comm, SAME_TAG);
        partner->address = comm->address;
        merge->partners[i] = partner;
    }
    map_clear(&handles);
}

/* UCX's operations do not keep their communicator alive. The library then lists them under a placeholder, or
 * under the next communicator that got the same context. */
static void pair_freed_comms(struct view_merge *merge, int op_class, enum pairing_rule rule)
{
    FOR_EACH_VIEW_COMM (merge->recorded, comm)
        if (comm->freed && !comm->address)
            add_candidates(merge, comm, op_class, rule, &merge->ours);
    for (size_t i = 0; merge->ours.count && i < merge->library->comms.count; i++) {
        const struct view_comm *comm = view_comm_at(merge->library, i);
        if (rule == SAME_BUFFER || !comm->address || merge->partners[i])
            add_candidates(merge, comm, op_class, rule, &merge->theirs);
    }
    pair_candidates(merge);
}

/* A recorded receive has been matched if the library's list is complete and lacks it. */
static void mark_matched(const struct view_merge *merge, struct view_comm *ours,
                         const struct view_comm *theirs)
{
    if (merge->library->unread_reason[mqs_pending_receives])
        return;
    FOR_EACH_ENTRY (theirs, mqs_pending_receives, receive)
        if (can_pair(receive) && loosest_rule(merge, mqs_pending_receives) == SAME_BUFFER)
            return;
    FOR_EACH_ENTRY (ours, mqs_pending_receives, receive)
        if (!receive->paired)
            receive->status = mqs_st_matched;
}

/* Returns how many are left. */
static size_t drop_paired(struct view_comm *comm)
{
    size_t left = 0;
    for (struct vector *entries = comm->entries; entries < comm->entries + VIEW_CLASSES; entries++) {
        size_t kept = 0;
        VECTOR_FOR_EACH (const struct view_entry, entry, *entries)
            if (!entry->paired)
                *VECTOR_AT(*entries, struct view_entry, kept++) = *entry;
        left += entries->count = kept;
    }
    return left;
}

static void move_entries(struct view_merge *merge, struct vector *from, struct vector *to)
{
    if (!to->items) {
        *to = *from;
        *from = (struct vector){ 0 };
    }
    VECTOR_FOR_EACH (const struct view_entry, entry, *from)
        merge->failed = merge->failed || !vector_append(to, entry, sizeof *entry);
}

/* Adds what only the library knows. */
static void add_unpaired(struct view_merge *merge)
{
    for (size_t i = 0; i < merge->library->comms.count; i++) {
        struct view_comm *comm = view_comm_at(merge->library, i), *partner = merge->partners[i];
        if (!partner)
            continue;
        mark_matched(merge, partner, comm);
        drop_paired(comm);
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            move_entries(merge, &comm->entries[op_class], &partner->entries[op_class]);
    }
    /* Appending invalidates the pointers in `partners`, so it comes last. */
    for (size_t i = 0; i < merge->library->comms.count && !merge->failed; i++) {
        struct view_comm *comm = view_comm_at(merge->library, i);
        if (merge->partners[i] ||
            (!drop_paired(comm) && !merge->recorded->unread_reason[mqs_pending_receives]))
            continue;
        merge->failed = !vector_append(&merge->recorded->comms, comm, sizeof *comm);
        if (!merge->failed)
            *comm = (struct view_comm){ 0 };
    }
}

static bool merge_comms(struct view *recorded, struct view *library)
{
    struct view_merge merge = { .recorded = recorded, .library = library };
    merge.partners = debugger_allocate((library->comms.count + 1) * sizeof(struct view_comm *));
    if (!merge.partners)
        return false;
    pair_by_handle(&merge);
    merge.across_comms = true;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        pair_freed_comms(&merge, op_class, SAME_BUFFER);
        if (loosest_rule(&merge, op_class) >= SAME_ENVELOPE)
            pair_freed_comms(&merge, op_class, SAME_ENVELOPE);
    }
    add_unpaired(&merge);
    vector_clear(&merge.ours);
    vector_clear(&merge.theirs);
    debugger_free(merge.partners);
    return !merge.failed;
}

void merge_views(struct view *recorded, struct view *library)
{
    bool merged = merge_comms(recorded, library);
    if (!merged)
        view_clear(recorded);
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        bool library_knows_more = op_class == mqs_unexpected_messages || !library->unread_reason[op_class] ||
                                  (library->listed[op_class] && !recorded->listed[op_class]);
        if (!merged)
            recorded->unread_reason[op_class] = "the debugger ran out of memory";
        else if (recorded->unread_reason[op_class] && library_knows_more)
            recorded->unread_reason[op_class] = library->unread_reason[op_class];
        recorded->listed[op_class] |= merged && library->listed[op_class];
    }
    view_clear(library);
}
