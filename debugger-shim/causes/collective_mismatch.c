/* Members of a communicator made different collective calls, or the same call with different arguments. */
#include "diagnose/cause_search.h"
#include "report/comm_names.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

/* The earliest collective that the members still remember and disagree on, or NULL. */
static const struct collective *earliest_disagreement(struct wait_state *state, const struct dependency *dep)
{
    const struct collective *collective = dep->collective,
                            *earliest = collective->call_groups->len > 1 ? collective : NULL;
    if (collective->seq == 0)
        return collective->absent->len == 0 ? earliest : NULL;
    const struct record_context *context = index_context(state->index, dep->rank, collective->comm_id);
    for (uint64_t seq = collective->seq - 1;
         context && collective->diverged && index_step(state->index, dep->rank, context->id, seq); seq--) {
        const struct collective *earlier = collective_find(state, dep->rank, context, seq);
        earliest = earlier->call_groups->len > 1 ? earlier : earliest;
    }
    return earliest;
}

/* Blames all but the largest group of members that agree. In a tie it blames all. */
static void blame_minority(const struct collective *collective, rankset *culprits)
{
    const struct call_group *largest = NULL;
    size_t most = 0;
    FOR_EACH (const struct call_group, call_group, collective->call_groups) {
        size_t size = call_group->is_overflow ? 1 : rankset_size(call_group->ranks);
        largest = size > most ? call_group : size == most ? NULL : largest;
        most = MAX(most, size);
    }
    FOR_EACH (const struct call_group, call_group, collective->call_groups)
        if (call_group != largest)
            rankset_add_all(culprits, call_group->ranks);
}

static void add_finding(struct cause_search *search, const struct dependency *dep,
                        const struct collective *collective)
{
    struct finding *finding = search_add_finding(search, dep);
    finding->collective = collective;
    blame_minority(collective, finding->culprits);
    rankset_add_all(finding->directly_blocked, search->blocked);
}

void find_collective_mismatch(struct cause_search *search)
{
    FOR_EACH_RANK (rank, search->root) {
        FOR_EACH_DEP (dep, &search->state->ranks[rank]) {
            const struct collective *collective =
                dep->collective && dep_is_blocked(dep) ? earliest_disagreement(search->state, dep) : NULL;
            if (collective) {
                add_finding(search, dep, collective);
                return;
            }
        }
    }
}

static bool differs_in_arguments(const struct collective *collective, const char *call, bool needs_empty)
{
    bool has_empty = false;
    FOR_EACH (const struct call_group, call_group, collective->call_groups) {
        if (g_strcmp0(call_group->step.call, call) != 0)
            return false;
        has_empty |= call_group->step.bytes == 0;
    }
    return collective->call_groups->len > 1 && (has_empty || !needs_empty);
}

static bool empty_steps_differ(const struct wait_state *state, const struct dependency *dep)
{
    FOR_EACH_RANK (member, dep->collective->members) {
        const struct record_context *theirs = index_context(state->index, member, dep->comm_id);
        if (theirs && theirs->empty_steps != dep->context->empty_steps)
            return true;
    }
    return false;
}

/* A member with no data leaves at once. The others take the messages of its next such blocking call instead,
 * and hang in the last of a series, whose arguments agree. */
static const struct collective *earlier_empty_call(struct wait_state *state, const struct dependency *dep,
                                                   const char *call)
{
    if (call_kind_of(call) != CALL_COLLECTIVE || !empty_steps_differ(state, dep))
        return NULL;
    for (uint64_t seq = dep->collective->seq - 1; index_step(state->index, dep->rank, dep->comm_id, seq);
         seq--) {
        const struct collective *earlier = collective_find(state, dep->rank, dep->context, seq);
        if (differs_in_arguments(earlier, call, true))
            return earlier;
    }
    return NULL;
}

/* Every member has made the call, but those that gave other arguments have left it, perhaps for good. */
void find_argument_mismatch(struct cause_search *search)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, search->blocked) {
        FOR_EACH_DEP (dep, &search->state->ranks[rank]) {
            const struct collective *now = dep->context ? dep->collective : NULL, *found = NULL;
            if (!now || now->absent->len > 0 || now->call_groups->len == 0 ||
                !g_hash_table_add(seen, dep->collective))
                continue;
            const char *call = g_array_index(now->call_groups, struct call_group, 0).step.call;
            if (now->call_groups->len == 1 && !now->diverged && now->seq > 0)
                found = earlier_empty_call(search->state, dep, call);
            else if (search->blocked != search->root && differs_in_arguments(now, call, false))
                found = now;
            if (found) {
                add_finding(search, dep, found);
                return;
            }
        }
    }
}

struct explanation explain_collective_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const struct collective *collective = finding->collective;
    const struct call_group *first = &g_array_index(collective->call_groups, struct call_group, 0),
                            *odd = first, *usual = first + 1;
    for (guint i = 0; i < collective->call_groups->len; i++)
        if (!rankset_has(finding->culprits, rankset_first(first[i].ranks)))
            usual = &first[i];
    odd += usual == first;
    uint64_t number = collective_number(fmt->state, collective);
    const char *step = number ? fmt_printf(fmt, ", as collective #%" PRIu64 " on %s", number,
                                           fmt_comm_of_dep(fmt, finding->dep))
                              : "";
    const char *help =
        "all ranks must give a collective the same root, the same operation and the same amount of data";
    if (g_strcmp0(odd->step.call, usual->step.call) != 0)
        help = "all ranks must call the same collectives in the same order; look for a branch that only some "
               "take";
    else if (finding->dep->context && finding->dep->context->remote_size > 0)
        help = "on an intercommunicator the root passes MPI_ROOT, the rest of its side MPI_PROC_NULL, and "
               "the other side the root's rank";
    return (struct explanation){
        fmt_printf(fmt, "%s called %s, but %s called %s%s%s", fmt_ranks(fmt, odd->ranks),
                   fmt_call_group(fmt, collective, odd), fmt_ranks(fmt, usual->ranks),
                   fmt_call_group(fmt, collective, usual), step,
                   collective->call_groups->len > 2 ? "; other ranks differ from both" : ""),
        help,
    };
}
