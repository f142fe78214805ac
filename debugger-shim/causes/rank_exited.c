/* Ranks wait for one whose process has ended. */
#include "diagnose/cause_search.h"
#include "report/environment.h"

#include <signal.h>

/* Returns NULL unless all of the ranks have ended in the same way. */
static const char *common_ending(struct formatter *fmt, const rankset *ranks)
{
    const struct snapshot *snapshot = fmt->state->snapshot;
    const char *first = fmt_ending(fmt, snapshot_rank(snapshot, rankset_first(ranks)));
    FOR_EACH_RANK (rank, ranks)
        if (!g_str_equal(first, fmt_ending(fmt, snapshot_rank(snapshot, rank))))
            return NULL;
    return first;
}

static const char *ending_help(const struct rank *rank, bool may_be_out_of_memory)
{
    if (may_be_out_of_memory)
        return "the kernel may have killed it for lack of memory, which `dmesg` or the scheduler's log would "
               "confirm; then ask for more memory, or run fewer ranks on a node";
    if (rank->ending == ENDING_SIGNAL && rank->ending_number == SIGKILL)
        return "SIGKILL comes from outside the program: from a user, a scheduler's limit, or the kernel when "
               "memory runs out; `dmesg` or the scheduler's log may say which";
    if (rank->ending == ENDING_SIGNAL)
        return "the hang only follows from that signal; look in the job's output, or in the rank's core "
               "file, for where it came from";
    if (rank->ending == ENDING_NO_RECORD)
        return "it may have crashed, been killed or called _exit; look in the job's output, or in `dmesg`, "
               "for why it ended";
    return "look in the job's output for why it ended; a rank that must give up should call MPI_Abort, which "
           "ends them all";
}

struct explanation explain_rank_exited(struct formatter *fmt, const struct finding *finding)
{
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(finding->culprits));
    const char *rest = finding->dep ? fmt_waiters_clause(fmt, finding) : "the others wait in MPI_Finalize";
    return (struct explanation){
        fmt_printf(fmt, "%s %s %s, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"),
                   common_ending(fmt, finding->culprits) ?: "ended", rest),
        ending_help(rank, rank_oom_kills(fmt->state->snapshot, rank)),
    };
}
