/* The causes that lie in the state of the awaited ranks. */
#include "report/text/explain_causes.h"

#include "diagnose/rules/probed_not_received.h"
#include "diagnose/threads.h"
#include "report/build_hints.h"
#include "report/format.h"

static const char *fmt_waiters(struct formatter *fmt, const struct finding *finding)
{
    return fmt_printf(fmt, "%s %s for %s in %s", fmt_ranks(fmt, finding->directly_blocked),
                      fmt_plural(finding->directly_blocked, "waits", "wait"),
                      fmt_plural(finding->culprits, "it", "them"), fmt_calls(fmt, finding->directly_blocked));
}

struct explanation explain_rank_exited(struct formatter *fmt, const struct finding *finding)
{
    bool may_be_late =
        snapshot_rank(fmt->state->snapshot, rankset_first(finding->culprits))->presence == RANK_GONE_OR_LATE;
    const char *rest = finding->dep ? fmt_waiters(fmt, finding) : "the others wait in MPI_Finalize";
    return (struct explanation){
        fmt_printf(fmt, "%s %s exited%s, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"), may_be_late ? " or not started" : "", rest),
        "look in the job's output for why it ended; a rank that must give up should call MPI_Abort, which "
        "ends them all",
    };
}

struct explanation explain_rank_finalized(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt, "%s %s called MPI_Finalize, but %s", fmt_ranks(fmt, finding->culprits),
                   fmt_plural(finding->culprits, "has", "have"), fmt_waiters(fmt, finding)),
        "look for an early return, or a loop that ends too soon; on an error, call MPI_Abort, not "
        "MPI_Finalize",
    };
}

static bool is_stopped(const struct formatter *fmt, const rankset *ranks)
{
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(ranks));
    return rank_is_stopped(rank) && !rank_is_core(rank);
}

static const char resume_help[] = "a signal or a debugger holds it; let it go on, as with `kill -CONT`";

struct explanation explain_outside_mpi(struct formatter *fmt, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    const struct thread *thread =
        threads_most_relevant(snapshot_rank(fmt->state->snapshot, rankset_first(culprits)));
    const struct location *location = rankset_size(culprits) == 1 ? stack_user_location(thread->stack) : NULL;
    const char *condition = is_stopped(fmt, culprits) ? "stopped outside MPI" : "outside MPI";
    if (finding->dep && finding->dep->kind == DEP_INIT)
        condition = "yet to call MPI_Init";
    const char *where = location ? fmt_printf(fmt, ", at %s", fmt_take(fmt, format_location(location))) : "";
    const char *rest = finding->dep ? fmt_printf(fmt, ", while %s", fmt_waiters(fmt, finding))
                                    : ", and no MPI operation completes";
    return (struct explanation){
        fmt_printf(fmt, "%s %s %s%s%s", fmt_ranks(fmt, culprits), fmt_plural(culprits, "is", "are"),
                   condition, where, rest),
        is_stopped(fmt, culprits) ? resume_help
                                  : "it may only be slow, so look again later; if it stays there, look "
                                    "for an endless loop, or a lock, file or input that it waits for",
    };
}

struct explanation explain_inside_mpi(struct formatter *fmt, const struct finding *finding)
{
    const rankset *stuck = finding->culprits;
    const char *subject = fmt_printf(fmt, "%s %s", fmt_ranks(fmt, stuck), fmt_plural(stuck, "is", "are"));
    if (is_stopped(fmt, stuck))
        return (struct explanation){ fmt_printf(fmt, "%s stopped in %s", subject, fmt_calls(fmt, stuck)),
                                     resume_help };
    const struct dependency *probed = probed_send(fmt->state, rankset_first(stuck));
    if (probed)
        return (struct explanation){
            fmt_printf(fmt, "rank %d is still in %s, although rank %d has matched the message with a probe",
                       probed->rank, probed->call, probed->peer),
            "a message that MPI_Mprobe or MPI_Improbe has matched must be received with MPI_Mrecv",
        };
    if (!rank_is_recorded(snapshot_rank(fmt->state->snapshot, rankset_first(stuck))))
        return (struct explanation){
            fmt_printf(fmt, "%s still in %s, and no partner seems to be missing", subject,
                       fmt_calls(fmt, stuck)),
            "check that all give the same root and sizes, which `mpiwhy run` can show; if they do, suspect "
            "the MPI library or the network",
        };
    return (struct explanation){
        fmt_printf(fmt, "%s still in %s, although no partner is missing", subject, fmt_calls(fmt, stuck)),
        "a large transfer or a slow disk may only need time; otherwise suspect the MPI library or the "
        "network",
    };
}

static const char *cure_for_unread_call(const struct rank *rank)
{
    if (rank_is_recorded(rank))
        return "its partner is in a world that has ended, runs elsewhere or was started without `mpiwhy "
               "run`; "
               "`mpiwhy stacks` shows what is here";
    if (build_has_static_mpi(rank))
        return "link the program with the shared MPI library, and start it with `mpiwhy run -- ...`";
    if (rank_process_record(rank) && !(rank_process_record(rank)->flags & PROCESS_TORN))
        return "the recorder has seen none of its calls; if MPI is linked statically, link with the shared "
               "library";
    return "start the job with `mpiwhy run -- ...`, which records every call and its arguments";
}

/* A rank that was never seen has no host. */
static bool may_be_on_silent_node(const struct snapshot *snapshot, const struct rank *rank)
{
    FOR_EACH (const struct unreachable_node, node, snapshot->unreachable_nodes)
        if (!rank->id.host || g_strcmp0(rank->id.host, node->host) == 0)
            return true;
    return false;
}

struct explanation explain_unreadable(struct formatter *fmt, const struct finding *finding)
{
    const rankset *ranks = finding->culprits;
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(ranks));
    if (rank->presence != RANK_PRESENT)
        return (struct explanation){
            fmt_printf(fmt, "%s could not be read%s", fmt_ranks(fmt, ranks),
                       finding->dep ? fmt_printf(fmt, ", and %s", fmt_waiters(fmt, finding)) : ""),
            may_be_on_silent_node(fmt->state->snapshot, rank)
                ? "a node did not answer, and the notes say why; --node-timeout gives it longer, and --via "
                  "reaches it another way"
                : "a rank must be within reach and yours to trace, or its whole core must be given; the "
                  "notes say what is missing",
        };
    if (fmt->state->ranks[rankset_first(ranks)].activity == ACTIVITY_UNREAD)
        return (struct explanation){
            fmt_printf(fmt, "%s could not be read without being stopped", fmt_ranks(fmt, ranks)),
            "run `mpiwhy` on the job; unlike the watcher, it stops a running thread to read its stack",
        };
    return (struct explanation){
        fmt_printf(fmt, "%s %s in %s, but what for could not be read", fmt_ranks(fmt, ranks),
                   fmt_plural(ranks, "waits", "wait"), fmt_calls(fmt, ranks)),
        cure_for_unread_call(rank),
    };
}
