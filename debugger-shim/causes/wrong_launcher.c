/* The launcher has started several processes, but MPI has made each of them rank 0 of 1. */
#include "diagnose/cause_search.h"
#include "report/environment.h"

/* The launchers of MPICH's derivatives all start each other's programs. */
static bool is_of_other_mpi(const struct launcher_id *launcher, const struct rank *rank)
{
    return launcher->mpi_name && rank->mpi_name &&
           g_str_equal(launcher->mpi_name, "Open MPI") != g_str_equal(rank->mpi_name, "Open MPI");
}

/* Some users start independent one-rank programs with srun on purpose, and those wait for no MPI call. */
void find_wrong_launcher(struct cause_search *search)
{
    const struct snapshot *snapshot = search->state->snapshot;
    g_autoptr(rankset) singletons = rankset_new();
    bool is_mistake = false;
    FOR_EACH_RANK (i, search->root) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        if (!rank->is_singleton)
            continue;
        rankset_add(singletons, i);
        is_mistake |= search->state->ranks[i].activity == ACTIVITY_WAITING ||
                      is_of_other_mpi(&snapshot->launcher, rank);
    }
    if (is_mistake)
        search_blame_ranks(search, singletons);
}

static const char *launcher_help(struct formatter *fmt, const struct rank *rank)
{
    const struct launcher_id *launcher = &fmt->state->snapshot->launcher;
    const char *mpi = rank->mpi_name ?: "its MPI";
    if (g_strcmp0(launcher->kind, "slurm") == 0)
        return fmt_printf(fmt,
                          "give srun the kind of PMI that %s was built for, most often `--mpi=%s` (`srun "
                          "--mpi=list` shows the choices), or use the mpiexec that came with it",
                          mpi, g_str_equal(mpi, "Open MPI") ? "pmix" : "pmi2");
    if (!is_of_other_mpi(launcher, rank))
        return "use the mpiexec that came with this very MPI library, and check that no wrapper or container "
               "hides the launcher's variables from the program";
    return fmt_printf(fmt,
                      "start the job with %s's own mpiexec, or build the program (for Python, mpi4py) with "
                      "%s; `which mpiexec` shows which one your PATH picks",
                      mpi, launcher->mpi_name);
}

struct explanation explain_wrong_launcher(struct formatter *fmt, const struct finding *finding)
{
    const struct launcher_id *launcher = &fmt->state->snapshot->launcher;
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(finding->culprits));
    const char *reason = is_of_other_mpi(launcher, rank)
                             ? fmt_printf(fmt, "the program uses %s, but %s is the launcher of %s",
                                          rank->mpi_name, fmt_launcher(fmt), launcher->mpi_name)
                             : fmt_printf(fmt, "%s has not connected to %s, which launched them",
                                          rank->mpi_name ?: "the program's MPI", fmt_launcher(fmt));
    return (struct explanation){ fmt_printf(fmt, "each process is rank 0 of 1: %s", reason),
                                 launcher_help(fmt, rank) };
}
