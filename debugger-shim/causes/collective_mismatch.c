#include "diagnose/rules.h"

/* The earliest step that the members still remember and disagree on, or NULL. */
static const struct collective_instance *disagreement(struct wait_state *state, const struct dependency *dep)
{
    const struct collective_instance *collective = dep->collective,
                                     *earliest = collective->call_groups->len > 1 ? collective : NULL;
    if (!dep->context)
        return collective->absent->len == 0 ? earliest : NULL;
    for (uint64_t number = collective->seq - 1;
         collective->diverged && index_step(state->index, dep->rank, dep->comm_id, number); number--) {
        const struct collective_instance *earlier = collective_find(state, dep->rank, dep->context, number);
        earliest = earlier->call_groups->len > 1 ? earlier : earliest;
    }
    return earliest;
}

/* In a tie nobody is in the right. */
static void blame_minority(const struct collective_instance *collective, rankset *culprits)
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

bool rule_collective_mismatch(struct wait_state *state, const rankset *root, GArray *findings)
{
    FOR_EACH_RANK (rank, root) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            const struct collective_instance *collective =
                dep->collective && dep_is_blocked(dep) ? disagreement(state, dep) : NULL;
            if (collective) {
                struct finding *finding = findings_add(findings, CAUSE_COLLECTIVE_MISMATCH, dep);
                finding->collective = collective;
                blame_minority(collective, finding->culprits);
                rankset_add_all(finding->directly_blocked, root);
                return true;
            }
        }
    }
    return false;
}
