#include "report/library_help.h"

static bool is_in_collective(const struct wait *wait)
{
    FOR_EACH (const struct dependency, dep, wait->deps)
        if (dep->kind == DEP_COLLECTIVE && dep_is_blocked(dep))
            return true;
    return false;
}

/* mpi4py's help fits only if nothing but collectives is involved, since it says nothing of messages. */
static const struct library *library_of(const struct wait_state *state, const struct finding *finding)
{
    const rankset *sides[] = { finding->culprits, finding->directly_blocked };
    const struct library *mpi4py = NULL;
    bool only_collectives = true;
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        FOR_EACH_RANK (rank, sides[i]) {
            FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
                if (!is_in_collective(wait))
                    only_collectives = false;
                else if (library_is_mpi4py(wait->library))
                    mpi4py = wait->library;
                else if (wait->library)
                    return wait->library;
            }
        }
    }
    return only_collectives ? mpi4py : NULL;
}

/* Whether all made the same MPI call, so that they differ only in its root, operation or size. */
static bool differs_in_arguments(const struct finding *finding)
{
    const GArray *groups = finding->collective->call_groups;
    FOR_EACH (const struct call_group, group, groups)
        if (g_strcmp0(group->step.call, g_array_index(groups, struct call_group, 0).step.call) != 0)
            return false;
    return true;
}

/* Returns a wait of the first culprit if that is in the same library call as the ranks that wait for it. */
static const struct wait *wait_in_same_call(const struct formatter *fmt, const struct finding *finding)
{
    const struct wait *other = fmt_wait_of(fmt, finding->dep);
    FOR_EACH (const struct wait, wait, fmt->state->ranks[rankset_first(finding->culprits)].waits)
        if (other && wait->library_call && wait->library_call == other->library_call)
            return wait;
    return NULL;
}

struct explanation library_help_explain(struct formatter *fmt, const struct finding *finding,
                                        struct explanation plain)
{
    enum cause cause = finding->cause;
    bool fits = cause == CAUSE_COLLECTIVE_MISMATCH || cause == CAUSE_SKIPPED_COLLECTIVE ||
                cause == CAUSE_WAIT_CYCLE || cause == CAUSE_RANK_FINALIZED;
    const struct library *library = fits ? library_of(fmt->state, finding) : NULL;
    if (!library ||
        (library_is_mpi4py(library) && cause == CAUSE_COLLECTIVE_MISMATCH && differs_in_arguments(finding)))
        return plain;
    const struct wait *same = cause == CAUSE_SKIPPED_COLLECTIVE ? wait_in_same_call(fmt, finding) : NULL;
    if (same && library->is_collective)
        plain.headline = fmt_printf(fmt, "%s and %s wait for each other at different points inside %s",
                                    fmt_ranks(fmt, finding->culprits),
                                    fmt_ranks(fmt, finding->collective->inside), same->library_call);
    plain.help = cause == CAUSE_RANK_FINALIZED ? fmt_printf(fmt, "%s. Also, %s", plain.help, library->help)
                                               : library->help;
    return plain;
}
