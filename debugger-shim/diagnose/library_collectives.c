#include "diagnose/library_collectives.h"

#include "common/hash3.h"
#include "diagnose/collectives.h"
#include "diagnose/private_comms.h"

/* The ranks that wait for a library's messages in one call, on one communicator. */
struct library_collective {
    struct collective *collective;
    const struct wait *first;
    const struct dependency *message; /* of the first wait */
    rankset *awaited; /* by their messages */
    rankset *took_part; /* ranks that are known to have made the call, though they may have left it */
    GHashTable *seen; /* the sets that `awaited` already has */
    GPtrArray *waits;
};

static void library_collective_free(void *data)
{
    struct library_collective *call = data;
    g_array_unref(call->awaited);
    g_array_unref(call->took_part);
    g_hash_table_unref(call->seen);
    g_ptr_array_unref(call->waits);
    g_free(call);
}

static bool is_private_message(const struct wait *wait, const struct dependency *dep)
{
    return private_comms_is_python_reduction(wait)
               ? dep_is_p2p(dep) || dep->kind == DEP_COLLECTIVE || (dep->kind == DEP_UNKNOWN && dep->awaited)
               : wait->library->is_collective && dep_is_p2p(dep);
}

static int relevance(const struct wait_state *state, const struct dependency *dep)
{
    return 2 * private_comms_has(state, dep->comm_id) + dep_is_blocked(dep);
}

/* The message that best shows the call's communicator, or NULL if the wait has no private ones. */
static const struct dependency *leading_message(const struct wait_state *state, const struct wait *wait)
{
    const struct dependency *best = NULL;
    FOR_EACH (const struct dependency, dep, wait->library ? wait->mpi_deps : NULL)
        if (is_private_message(wait, dep) && (!best || relevance(state, dep) > relevance(state, best)))
            best = dep;
    return best;
}

static void add_members(struct wait_state *state, const struct dependency *dep, rankset *members)
{
    const struct queue_comm *comm = index_comm_with_members(state->index, dep->rank, dep->comm_id);
    if (dep->context) {
        const struct member_list *list = index_members(state->index, dep->rank, dep->context);
        rankset_add_all(members, list->sides[0]);
        rankset_add_all(members, list->sides[1]);
    } else if (comm && dep->comm_name) {
        index_add_comm_members(comm, members);
    } else {
        rankset_add_all(members, wait_state_world(state, dep->rank));
    }
}

/* The tables of the calls that have been found. */
struct library_collectives {
    GPtrArray *in_order;
    GHashTable *by_comm; /* and by name */
    GHashTable *first_by_name;
};

static bool names_comm(const struct dependency *dep)
{
    return dep->context || dep->comm_name;
}

/* Without the recorder, the queues may not show a rank's communicator. It then joins the others that are in
 * such a call or, as in any collective, is taken to be on its world. */
static struct library_collective *find_call(struct wait_state *state, struct library_collectives *calls,
                                            const struct wait *wait, const struct dependency *message)
{
    const char *name = wait->library_call;
    struct library_collective *call = g_hash_table_lookup(calls->first_by_name, name);
    if (!names_comm(message) && call && rankset_has(call->collective->members, message->rank))
        return call;
    uint64_t id = names_comm(message) ? message->comm_id : (uintptr_t)wait_state_world(state, message->rank);
    call = hash3_get(calls->by_comm, id, (intptr_t)name, 0);
    if (call)
        return call;
    call = g_new(struct library_collective, 1);
    *call = (struct library_collective){ collective_new_of_library(state, id, name),
                                         wait,
                                         message,
                                         rankset_new(),
                                         rankset_new(),
                                         g_hash_table_new(NULL, NULL),
                                         g_ptr_array_new() };
    add_members(state, message, call->collective->members);
    hash3_set(calls->by_comm, id, (intptr_t)name, 0, call);
    g_ptr_array_add(calls->in_order, call);
    if (!g_hash_table_contains(calls->first_by_name, name))
        g_hash_table_insert(calls->first_by_name, (void *)name, call);
    return call;
}

/* mpi4py combines values in the order of the ranks, so one that waits for a higher rank has heard from those
 * in between. Each of its calls has a new tag, so a message with that tag shows its sender too. */
static void add_python_witnesses(const struct wait_state *state, const struct dependency *dep, rankset *ranks)
{
    if (dep->kind != DEP_RECEIVE || dep->peer < 0)
        return;
    if (dep->peer > dep->rank + 1)
        g_array_append_vals(ranks, &(struct rank_range){ dep->rank + 1, dep->peer - 1 }, 1);
    const int receivers[] = { dep->rank, dep->peer };
    for (size_t i = 0; i < G_N_ELEMENTS(receivers); i++) {
        size_t count;
        const struct envelope *messages =
            unreceived_range(state->unreceived, receivers[i], dep->comm_id, RECORD_ANY, &count);
        for (size_t n = 0; n < count; n++)
            if (messages[n].tag == dep->tag)
                rankset_append_unsorted(ranks, messages[n].from);
    }
}

static void add_wait(const struct wait_state *state, struct library_collective *call, struct wait *wait,
                     int rank)
{
    g_ptr_array_add(call->waits, wait);
    rankset_append_unsorted(call->collective->inside, rank);
    FOR_EACH (const struct dependency, dep, wait->mpi_deps) {
        if (!is_private_message(wait, dep) || !dep_is_blocked(dep))
            continue;
        if (g_hash_table_add(call->seen, (void *)dep->awaited)) {
            rankset_append_all_unsorted(call->awaited, dep->awaited);
            if (library_is_mpi4py(wait->library))
                add_python_witnesses(state, dep, call->took_part);
        }
    }
}

/* A rank that is not in the call may have left it, so only those whom a message is awaited from are known to
 * be absent. But mpi4py's ranks cannot leave one without a trace. */
static void find_absent(struct library_collective *call)
{
    struct collective *collective = call->collective;
    rankset_normalize(collective->inside);
    rankset_normalize(call->awaited);
    rankset_normalize(call->took_part);
    rankset_add_all(collective->members, collective->inside);
    g_autoptr(rankset) outside = rankset_new();
    rankset_add_difference(outside, collective->members, collective->inside);
    rankset_add_common(collective->absent, outside, call->awaited);
    g_autoptr(rankset) left = rankset_new();
    rankset_add_difference(left, call->took_part, collective->absent);
    rankset_add_difference(collective->missing, outside, left);
    bool nobody_left =
        library_is_mpi4py(call->first->library) &&
        (g_str_equal(call->first->library_call, "allreduce") || !rankset_overlaps(outside, left));
    if (nobody_left && collective->absent->len > 0) {
        rankset_add_all(collective->absent, outside);
        rankset_add_all(collective->missing, outside);
    }
}

static void replace_messages(struct wait_state *state, const struct library_collective *found,
                             struct wait *wait)
{
    struct collective *collective = found->collective;
    const struct dependency *message = leading_message(state, wait);
    struct dependency call = *message;
    call.kind = DEP_COLLECTIVE;
    call.call = wait->library_call ?: wait->call;
    call.collective = collective;
    call.comm_id = found->message->comm_id;
    call.comm_name = found->message->comm_name;
    call.peer = call.tag = RECORD_NONE;
    call.bytes = -1;
    if (dep_is_blocked(message) && collective->absent->len > 0)
        call.awaited = collective->absent;
    g_array_unref(wait->deps);
    wait->deps = g_array_append_val(g_array_new(FALSE, FALSE, sizeof call), call);
    FOR_EACH (const struct dependency, dep, wait->mpi_deps)
        if (!is_private_message(wait, dep))
            g_array_append_vals(wait->deps, dep, 1);
}

static void rename_dependency(struct wait_state *state, const struct wait *wait, struct dependency *dep)
{
    if (dep->kind != DEP_COLLECTIVE)
        return;
    if (private_comms_rename(state, wait, dep))
        dep->call = wait->library_call ?: dep->call;
    if (!library_is_mpi4py(wait->library) || !wait->library_call ||
        g_strcmp0(dep->call, "MPI_Comm_dup") != 0 || g_ascii_isupper(wait->library_call[0]))
        return;
    /* mpi4py makes its duplicate in the first reduction. */
    FOR_EACH (struct call_group, group, dep->collective->call_groups)
        if (g_strcmp0(group->step.call, dep->call) == 0)
            group->step.call = wait->library_call;
    dep->call = wait->library_call;
}

static void add_waits(struct wait_state *state, struct library_collectives *calls, bool with_comm)
{
    for (int rank = 0; rank < state->size; rank++) {
        FOR_EACH (struct wait, wait, state->ranks[rank].waits) {
            const struct dependency *message = leading_message(state, wait);
            if (message && names_comm(message) == with_comm)
                add_wait(state, find_call(state, calls, wait, message), wait, rank);
        }
    }
}

void library_collectives_replace_messages(struct wait_state *state)
{
    g_autoptr(GPtrArray) in_order = g_ptr_array_new_with_free_func(library_collective_free);
    g_autoptr(GHashTable) by_comm = hash3_new(NULL), first_by_name = g_hash_table_new(NULL, NULL);
    struct library_collectives calls = { in_order, by_comm, first_by_name };
    add_waits(state, &calls, true);
    add_waits(state, &calls, false);
    FOR_EACH_PTR (struct library_collective, call, in_order) {
        find_absent(call);
        FOR_EACH_PTR (struct wait, wait, call->waits)
            replace_messages(state, call, wait);
    }
    for (int rank = 0; rank < state->size; rank++)
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
            FOR_EACH (struct dependency, dep, wait->library ? wait->deps : NULL)
                rename_dependency(state, wait, dep);
}
