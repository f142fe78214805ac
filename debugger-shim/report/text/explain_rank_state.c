/* The causes that lie in the state of the awaited ranks. */
#include "report/text/explain_causes.h"

#include "diagnose/rules/probed_not_received.h"
#include "diagnose/threads.h"
#include "report/format.h"
#include "report/text/build_hints.h"

static const char *say_waiters(struct teller *teller, const struct finding *finding)
{
    return say(teller, "%s %s for %s in %s", say_ranks(teller, finding->held),
               agree(finding->held, "waits", "wait"), agree(finding->culprits, "it", "them"),
               say_calls(teller, finding->held));
}

struct story tell_rank_exited(struct teller *teller, const struct finding *finding)
{
    bool may_be_late = snapshot_rank(teller->scene->snapshot, rankset_first(finding->culprits))->presence ==
                       RANK_GONE_OR_LATE;
    const char *rest = finding->need ? say_waiters(teller, finding) : "the others wait in MPI_Finalize";
    return (struct story){
        say(teller, "%s %s exited%s, but %s", say_ranks(teller, finding->culprits),
            agree(finding->culprits, "has", "have"), may_be_late ? " or not started" : "", rest),
        "look in the job's output for why it ended; a rank that must give up should call MPI_Abort, which "
        "ends them all",
    };
}

struct story tell_rank_finalized(struct teller *teller, const struct finding *finding)
{
    return (struct story){
        say(teller, "%s %s called MPI_Finalize, but %s", say_ranks(teller, finding->culprits),
            agree(finding->culprits, "has", "have"), say_waiters(teller, finding)),
        "look for an early return, or a loop that ends too soon; on an error, call MPI_Abort, not "
        "MPI_Finalize",
    };
}

static bool is_stopped(const struct teller *teller, const rankset *ranks)
{
    const struct rank *rank = snapshot_rank(teller->scene->snapshot, rankset_first(ranks));
    return rank_is_stopped(rank) && !rank_is_core(rank);
}

static const char resume_help[] = "a signal or a debugger holds it; let it go on, as with `kill -CONT`";

struct story tell_outside_mpi(struct teller *teller, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    const struct thread *thread =
        threads_busiest(snapshot_rank(teller->scene->snapshot, rankset_first(culprits)));
    const struct location *location = rankset_size(culprits) == 1 ? stack_user_location(thread->stack) : NULL;
    const char *state = is_stopped(teller, culprits) ? "stopped outside MPI" : "outside MPI";
    if (finding->need && finding->need->kind == NEED_START)
        state = "yet to call MPI_Init";
    const char *where = location ? say(teller, ", at %s", say_taken(teller, words_place(location))) : "";
    const char *rest = finding->need ? say(teller, ", while %s", say_waiters(teller, finding))
                                     : ", and no MPI operation completes";
    return (struct story){
        say(teller, "%s %s %s%s%s", say_ranks(teller, culprits), agree(culprits, "is", "are"), state, where,
            rest),
        is_stopped(teller, culprits) ? resume_help
                                     : "it may only be slow, so look again later; if it stays there, look "
                                       "for an endless loop, or a lock, file or input that it waits for",
    };
}

struct story tell_inside_mpi(struct teller *teller, const struct finding *finding)
{
    const rankset *stuck = finding->culprits;
    const char *subject = say(teller, "%s %s", say_ranks(teller, stuck), agree(stuck, "is", "are"));
    if (is_stopped(teller, stuck))
        return (struct story){ say(teller, "%s stopped in %s", subject, say_calls(teller, stuck)),
                               resume_help };
    const struct need *probed = probed_send(teller->scene, rankset_first(stuck));
    if (probed)
        return (struct story){
            say(teller, "rank %d is still in %s, although rank %d has matched the message with a probe",
                probed->rank, probed->call, probed->peer),
            "a message that MPI_Mprobe or MPI_Improbe has matched must be received with MPI_Mrecv",
        };
    if (!rank_is_recorded(snapshot_rank(teller->scene->snapshot, rankset_first(stuck))))
        return (struct story){
            say(teller, "%s still in %s, and no partner seems to be missing", subject,
                say_calls(teller, stuck)),
            "check that all give the same root and sizes, which `mpiwhy run` can show; if they do, suspect "
            "the MPI library or the network",
        };
    return (struct story){
        say(teller, "%s still in %s, although no partner is missing", subject, say_calls(teller, stuck)),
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
    if (building_has_static_mpi(rank))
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
        if (!rank->host || g_strcmp0(rank->host, node->host) == 0)
            return true;
    return false;
}

struct story tell_unreadable(struct teller *teller, const struct finding *finding)
{
    const rankset *ranks = finding->culprits;
    const struct rank *rank = snapshot_rank(teller->scene->snapshot, rankset_first(ranks));
    if (rank->presence != RANK_PRESENT)
        return (struct story){
            say(teller, "%s could not be read%s", say_ranks(teller, ranks),
                finding->need ? say(teller, ", and %s", say_waiters(teller, finding)) : ""),
            may_be_on_silent_node(teller->scene->snapshot, rank)
                ? "a node did not answer, and the notes say why; --node-timeout gives it longer, and --via "
                  "reaches it another way"
                : "a rank must be within reach and yours to trace, or its whole core must be given; the "
                  "notes say what is missing",
        };
    if (teller->scene->actors[rankset_first(ranks)].activity == UNSEEN)
        return (struct story){
            say(teller, "%s could not be read without being stopped", say_ranks(teller, ranks)),
            "run `mpiwhy` on the job; unlike the watcher, it stops a running thread to read its stack",
        };
    return (struct story){
        say(teller, "%s %s in %s, but what for could not be read", say_ranks(teller, ranks),
            agree(ranks, "waits", "wait"), say_calls(teller, ranks)),
        cure_for_unread_call(rank),
    };
}
