/* Chooses a finding's wording: that of an error, of Python's exit, of a library, or the cause's own. */
#include "diagnose/first_error.h"
#include "report/first_error.h"
#include "report/library_help.h"
#include "report/resources.h"

static const struct stack *exiting_python(const struct formatter *fmt, int rank)
{
    return rank_python_exit_stack(snapshot_rank(fmt->state->snapshot, rank));
}

/* The user wrote no MPI_Finalize: mpi4py calls it at exit. The recorder would have seen an exception. */
static struct explanation explain_python_exit(struct formatter *fmt, const struct finding *finding,
                                              const struct stack *stack)
{
    const rankset *culprits = finding->culprits;
    const char *help =
        "look for a traceback in the job's error output, and else for a sys.exit, or a branch or "
        "loop that ends the script early. Under `python -m mpi4py SCRIPT`, an exception ends the "
        "job instead of hanging it";
    const char *how = "perhaps by an exception or sys.exit, ";
    if (stack_python_called_exit(stack) && rankset_size(culprits) == 1) {
        how = "by sys.exit, ";
        help =
            "sys.exit ends only its own rank. On an error, call `MPI.COMM_WORLD.Abort()`, or run the script "
            "with `python -m mpi4py SCRIPT`, which ends the job when a rank exits with a failure";
    } else if (rank_has_flag(snapshot_rank(fmt->state->snapshot, rankset_first(culprits)),
                             PROCESS_WATCHES_PYTHON)) {
        how = "";
        help = "look for a sys.exit, or a branch or loop that ends the script early. On an error, call "
               "`MPI.COMM_WORLD.Abort()`, or run the script with `python -m mpi4py SCRIPT`";
    }
    return (struct explanation){
        fmt_printf(fmt, "Python has exited on %s, %sand called MPI_Finalize, but %s",
                   fmt_ranks(fmt, culprits), how, fmt_waiters_clause(fmt, finding)),
        help,
    };
}

static bool all_have_exited_python(const struct formatter *fmt, const rankset *ranks)
{
    FOR_EACH_RANK (rank, ranks)
        if (!exiting_python(fmt, rank))
            return false;
    return ranks->len > 0;
}

struct explanation explain_finding(struct formatter *fmt, const struct finding *finding)
{
    if (finding->error)
        return first_error_explain(fmt, finding);
    struct explanation explanation =
        finding->cause == CAUSE_RANK_FINALIZED && all_have_exited_python(fmt, finding->culprits)
            ? explain_python_exit(fmt, finding, exiting_python(fmt, rankset_first(finding->culprits)))
            : cause_specs[finding->cause].explain(fmt, finding);
    explanation = library_help_explain(fmt, finding, explanation);
    explanation.help = fmt_help_if_locked_out(fmt, finding, explanation.help);
    explanation.help = first_error_add_unsure(fmt, finding, explanation.help);
    return explanation;
}
