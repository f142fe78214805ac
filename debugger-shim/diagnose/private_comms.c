#include "diagnose/private_comms.h"

/* What `state->private_comms` holds for each id. */
struct origin {
    bool was_sought, is_known;
    uint64_t id; /* of the user's communicator */
};

bool private_comms_has(const struct wait_state *state, uint64_t id)
{
    return g_hash_table_contains(state->private_comms, GSIZE_TO_POINTER(id));
}

static void add_comm(struct wait_state *state, uint64_t id)
{
    if (!private_comms_has(state, id))
        g_hash_table_insert(state->private_comms, GSIZE_TO_POINTER(id), g_new0(struct origin, 1));
}

/* The first reduction on a communicator begins with MPI_Comm_dup, which is on the user's own. On an
 * intercommunicator, and with mpi4py.rc.fast_reduce off, so are some other calls. */
bool private_comms_is_python_reduction(const struct wait *wait)
{
    static const char *const written[] = { "reduce", "allreduce", "scan", "exscan", NULL };
    static const char *const parts[] = { "MPI_Send",    "MPI_Recv",       "MPI_Sendrecv",
                                         "MPI_Bcast",   "MPI_Send_c",     "MPI_Recv_c",
                                         "MPI_Bcast_c", "MPI_Sendrecv_c", NULL };
    return library_is_mpi4py(wait->library) && wait->library_call && wait->call &&
           g_strv_contains(written, wait->library_call) && g_strv_contains(parts, wait->call);
}

static bool is_predefined(const char *comm_name)
{
    return comm_name && g_str_has_prefix(comm_name, "MPI_COMM_");
}

/* Without the recorder, a wait for requests is given all of its rank's receives, even the user's own. */
static bool shows_private_comm(const struct wait *wait, const struct dependency *dep)
{
    if (dep->context)
        return private_comms_is_python_reduction(wait);
    return dep->comm_name && !is_predefined(dep->comm_name) &&
           (private_comms_is_python_reduction(wait) ||
            (wait->library && wait->library->is_collective && dep_is_p2p(dep)));
}

void private_comms_find(struct wait_state *state)
{
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (const struct record_context, context,
                  snapshot_rank(state->snapshot, rank)->queues.record[RECORD_CONTEXTS]) {
            const struct library *maker = location_library(snapshot_location(state->snapshot, context->site));
            if (context->kind == CONTEXT_COMMUNICATOR && maker && maker->is_collective)
                add_comm(state, context->id);
        }
        FOR_EACH_DEP (dep, &state->ranks[rank])
            if (shows_private_comm(dep_wait, dep))
                add_comm(state, dep->comm_id);
    }
}

bool private_comms_has_message(const struct wait_state *state, const struct envelope *message)
{
    const struct rank *sender = snapshot_rank(state->snapshot, message->from);
    bool bypassed_recorder = rank_is_recorded(sender) && !message->counted &&
                             !rank_has_flag(sender, PROCESS_FORGOT_CONTEXTS | PROCESS_LOST_TRACK) &&
                             !index_context(state->index, message->from, message->comm_id);
    return bypassed_recorder || private_comms_has(state, message->comm_id);
}

/* Under a new tag on a duplicate, mpi4py sends the length of a pickled value, and then the value. */
bool private_comms_may_be_python_reduction(const struct wait_state *state, const struct envelope *message)
{
    const struct record_context *context = index_context(state->index, message->from, message->comm_id);
    if (context && message->last_send)
        return message->last_send->count == 2 && message->last_send->alike == 1 &&
               g_strcmp0(context->call, "MPI_Comm_dup") == 0 &&
               library_is_mpi4py(
                   location_library(snapshot_location(state->snapshot, message->last_send->site)));
    if (message->arrived_count != 2 || is_predefined(message->arrived->comm_name))
        return false;
    int64_t first_bytes = unreceived_arrival(state->unreceived, message, 0)->bytes;
    FOR_EACH (const struct wait, wait, state->ranks[message->to].waits)
        if (library_is_mpi4py(wait->library))
            return first_bytes == sizeof(int32_t) || first_bytes == sizeof(int64_t);
    return false;
}

static void add_candidate(struct origin *origin, size_t *count, uint64_t id)
{
    origin->id = id;
    origin->is_known = ++*count == 1;
}

/* The recorder lists communicators in the order of their creation. */
static void seek_among_recorded(struct wait_state *state, const struct dependency *dep, struct origin *origin)
{
    const struct member_list *members = index_members(state->index, dep->rank, dep->context);
    size_t count = 0;
    FOR_EACH (const struct record_context, other,
              snapshot_rank(state->snapshot, dep->rank)->queues.record[RECORD_CONTEXTS]) {
        if (other == dep->context || !members->is_known)
            return;
        if (other->kind == CONTEXT_COMMUNICATOR && other->size == dep->context->size &&
            other->remote_size == dep->context->remote_size && !private_comms_has(state, other->id) &&
            rankset_equal(index_members(state->index, dep->rank, other)->sides[0], members->sides[0]))
            add_candidate(origin, &count, other->id);
    }
}

static rankset *listed_members(const struct wait_state *state, int rank, uint64_t id)
{
    rankset *members = rankset_new();
    const struct queue_comm *comm = index_comm_with_members(state->index, rank, id);
    if (comm)
        index_add_comm_members(comm, members);
    return members;
}

static void seek_among_listed(const struct wait_state *state, const struct dependency *dep,
                              struct origin *origin)
{
    g_autoptr(rankset) members = listed_members(state, dep->rank, dep->comm_id);
    size_t size = rankset_size(members), count = 0;
    FOR_EACH (const struct queue_comm, other, snapshot_rank(state->snapshot, dep->rank)->queues.comms) {
        if (size == 0 || (size_t)other->size != size || private_comms_has(state, other->id))
            continue;
        g_autoptr(rankset) theirs = listed_members(state, dep->rank, other->id);
        if (theirs->len == 0 || rankset_equal(theirs, members))
            add_candidate(origin, &count, other->id);
    }
}

bool private_comms_rename(struct wait_state *state, const struct wait *wait, struct dependency *dep)
{
    struct origin *origin = g_hash_table_lookup(state->private_comms, GSIZE_TO_POINTER(dep->comm_id));
    /* Without the recorder, nothing shows who made the communicator of a library's MPI collective. */
    if (!origin && wait->library->is_collective && !is_predefined(dep->comm_name))
        dep->comm_name = NULL;
    if (!origin)
        return false;
    if (!origin->was_sought && dep->context)
        seek_among_recorded(state, dep, origin);
    else if (!origin->was_sought)
        seek_among_listed(state, dep, origin);
    origin->was_sought = true;
    const struct record_context *context = index_context(state->index, dep->rank, origin->id);
    const struct queue_comm *listed = index_listed_comm(state->index, dep->rank, origin->id);
    dep->comm_id = origin->is_known ? origin->id : dep->comm_id;
    dep->comm_name = origin->is_known && !dep->context && listed ? listed->name : NULL;
    dep->context = origin->is_known && dep->context ? context : NULL;
    return true;
}
