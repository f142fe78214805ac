#include "report/story.h"

#include "report/words.h"

#include <inttypes.h>

static const char *say_awaited(struct teller *teller, const struct need *receive)
{
    const char *verb =
        scene_is_only_posted(teller->scene, receive) ? "has posted a receive for" : "waits for";
    return say(teller, "rank %d %s %s from %s", receive->rank, verb, say_tag(teller, receive->tag),
               say_peer(teller, receive->peer));
}

static const char *say_likewise(struct teller *teller, const struct finding *finding)
{
    return rankset_size(finding->culprits) > 2
               ? say(teller, "; likewise among %s", say_ranks(teller, finding->culprits))
               : "";
}

static struct story tag_mismatch(struct teller *teller, const struct finding *finding)
{
    return (struct story){
        say(teller, "%s, but rank %d sent tag %d%s", say_awaited(teller, finding->need),
            finding->message->from, finding->message->tag, say_likewise(teller, finding)),
        "the send and the receive differ only in their tag; give both the same one",
    };
}

static struct story comm_mismatch(struct teller *teller, const struct finding *finding)
{
    return (struct story){
        say(teller, "%s on %s, but rank %d sent it on %s%s", say_awaited(teller, finding->need),
            say_comm_of_need(teller, finding->need), finding->message->from,
            say_comm_of_message(teller, finding->message), say_likewise(teller, finding)),
        "a message is received only on the communicator that it was sent on, and a duplicate is another one",
    };
}

static struct story peer_mismatch(struct teller *teller, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *awaited = say_awaited(teller, finding->need), *likewise = say_likewise(teller, finding);
    if (message->to != finding->need->rank)
        return (struct story){
            say(teller, "%s, but rank %d sent it to rank %d%s", awaited, message->from, message->to,
                likewise),
            say(teller,
                "check the destination of the send; if it is right, rank %d has skipped a second send",
                message->from),
        };
    return (struct story){
        say(teller, "%s, but it was rank %d that sent it%s", awaited, message->from, likewise),
        say(teller,
            "check the source of the receive; if it is right, rank %d skipped its send, or an earlier "
            "MPI_ANY_SOURCE took it",
            finding->need->peer),
    };
}

static struct story collective_mismatch(struct teller *teller, const struct finding *finding)
{
    const struct gathering *gathering = finding->gathering;
    const struct party *first = &g_array_index(gathering->parties, struct party, 0), *odd = first,
                       *usual = first + 1;
    for (guint i = 0; i < gathering->parties->len; i++)
        if (!rankset_has(finding->culprits, rankset_first(first[i].ranks)))
            usual = &first[i];
    odd += usual == first;
    const char *step = gathering->number ? say(teller, ", as collective #%" PRIu64 " on %s",
                                               gathering->number, say_comm_of_need(teller, finding->need))
                                         : "";
    const char *help =
        "all ranks must give a collective the same root, the same operation and the same amount of data";
    if (g_strcmp0(odd->step.call, usual->step.call) != 0)
        help = "all ranks must call the same collectives in the same order; look for a branch that only some "
               "take";
    else if (finding->need->context && finding->need->context->remote_size > 0)
        help = "on an intercommunicator the root passes MPI_ROOT, the rest of its side MPI_PROC_NULL, and "
               "the other side the root's rank";
    return (struct story){
        say(teller, "%s called %s, but %s called %s%s", say_ranks(teller, odd->ranks),
            say_party(teller, gathering, odd), say_ranks(teller, usual->ranks),
            say_party(teller, gathering, usual), step),
        help,
    };
}

static struct story collective_missing(struct teller *teller, const struct finding *finding)
{
    const rankset *absent = finding->culprits, *inside = finding->gathering->inside;
    const char *headline =
        say(teller, "%s never entered %s, where %s %s; %s in %s instead", say_ranks(teller, absent),
            say_collective(teller, finding->need), say_ranks(teller, inside), agree(inside, "waits", "wait"),
            agree(absent, "it is", "they are"), say_calls(teller, absent));
    if (finding->strayed)
        return (struct story){
            headline,
            say(teller, "%s made this call the time before, and skipped it now; every member must make it",
                say_ranks(teller, absent))
        };
    return (struct story){ headline, say(teller,
                                         "every member must make this call, even with no data; either %s "
                                         "skipped it, or the others skipped what %s for",
                                         say_ranks(teller, absent), agree(absent, "it waits", "they wait")) };
}

static const char *say_waiters(struct teller *teller, const struct finding *finding)
{
    return say(teller, "%s %s for %s in %s", say_ranks(teller, finding->held),
               agree(finding->held, "waits", "wait"), agree(finding->culprits, "it", "them"),
               say_calls(teller, finding->held));
}

static struct story rank_exited(struct teller *teller, const struct finding *finding)
{
    bool may_be_late =
        snapshot_rank(teller->scene->snapshot, rankset_first(finding->culprits))->presence == GONE_OR_LATE;
    const char *rest = finding->need ? say_waiters(teller, finding) : "the others wait in MPI_Finalize";
    return (struct story){
        say(teller, "%s %s exited%s, but %s", say_ranks(teller, finding->culprits),
            agree(finding->culprits, "has", "have"), may_be_late ? " or not started" : "", rest),
        "look in the job's output for why it ended; a rank that must give up should call MPI_Abort, which "
        "ends them all",
    };
}

static struct story rank_finalized(struct teller *teller, const struct finding *finding)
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

static struct story outside_mpi(struct teller *teller, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    const struct thread *thread =
        busiest_thread(snapshot_rank(teller->scene->snapshot, rankset_first(culprits)));
    const struct place *place = rankset_size(culprits) == 1 ? stack_users_place(thread->stack) : NULL;
    const char *state = is_stopped(teller, culprits) ? "stopped outside MPI" : "outside MPI";
    if (finding->need && finding->need->kind == NEED_START)
        state = "yet to call MPI_Init";
    const char *where = place ? say(teller, ", at %s", say_taken(teller, words_place(place))) : "";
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

static struct story rma_sync(struct teller *teller, const struct finding *finding)
{
    const struct need *need = finding->need;

    if (need->kind == NEED_LOCK)
        return (struct story){
            say(teller, "rank %d waits to lock the window of %s, but %s %s that lock while in %s", need->rank,
                need->peer == RECORD_ANY ? "every rank" : say_peer(teller, need->peer),
                say_ranks(teller, need->awaited), agree(need->awaited, "holds", "hold"),
                say_calls(teller, need->awaited)),
            "call MPI_Win_unlock before any call that waits for another rank",
        };
    if (need->kind == NEED_EPOCH)
        return (struct story){
            say(teller, "rank %d waits for %s to call %s, but it is in %s", need->rank,
                say_ranks(teller, need->awaited),
                g_strcmp0(need->call, "MPI_Win_post") == 0 ? "MPI_Win_complete" : "MPI_Win_post",
                say_calls(teller, need->awaited)),
            "each rank in the group of an MPI_Win_start must call MPI_Win_post, and each in the group of a "
            "post must start and complete",
        };
    return collective_missing(teller, finding);
}

static const char *say_skipped(struct teller *teller, const struct finding *finding, const char *call)
{
    const char *culprits = say_ranks(teller, finding->culprits);
    if (finding->strayed)
        return say(
            teller,
            "%s made this %s the time before, and skipped it now; both ends must take the same branches",
            culprits, call);
    return say(teller,
               "either %s skipped a %s or makes it too late, or rank %d has one call too many; compare their "
               "branches and loop counts",
               culprits, call, finding->need->rank);
}

static struct story no_matching_send(struct teller *teller, const struct finding *finding)
{
    const struct need *need = finding->need;
    if (need->kind == NEED_PARTITIONS)
        return (struct story){
            say(teller,
                "rank %d waits for its partitioned send to %s, but has not marked every partition ready",
                need->rank, say_peer(teller, need->peer)),
            "call MPI_Pready for every partition before waiting for the send",
        };
    return (struct story){
        say(teller, "%s, but %s went on to %s without sending it", say_awaited(teller, need),
            say_ranks(teller, finding->culprits), say_calls(teller, finding->culprits)),
        say_skipped(teller, finding, "send"),
    };
}

static struct story no_matching_receive(struct teller *teller, const struct finding *finding)
{
    const struct need *need = finding->need;
    const char *went_on = say(teller, "%s went on to %s without receiving it",
                              say_ranks(teller, finding->culprits), say_calls(teller, finding->culprits));
    if (!need)
        return (struct story){
            say(teller, "rank %d sent tag %d to rank %d, but %s", finding->message->from,
                finding->message->tag, finding->message->to, went_on),
            "every message must be received before MPI_Finalize, which may wait for it",
        };
    return (struct story){
        say(teller, "rank %d waits to send %s to %s, but %s", need->rank, say_tag(teller, need->tag),
            say_peer(teller, need->peer), went_on),
        say_skipped(teller, finding, "receive"),
    };
}

static const char *cycle_help(const struct scene *scene, const rankset *cycle)
{
    unsigned kinds = 0, contexts = 0;
    FOR_EACH_RANK (rank, cycle) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            kinds |= need_is_blocked(need) ? 1U << need->kind : 0;
            contexts |= need_is_blocked(need) && need->context ? 1U << need->context->kind : 0;
        }
    }
    if (contexts == 1U << CONTEXT_MEETING)
        return "ranks that make a communicator together must give the same tag and group, and name each "
               "other as leaders";
    if (kinds == 1U << NEED_MEMBERS && (contexts & ~(1U << CONTEXT_COMMUNICATOR)))
        return "they are in different collectives; every member must start each one, and all in the same "
               "order";
    if (kinds == 1U << NEED_RECEIVE)
        return "a send may wait until it is received, and a large one does; post an MPI_Irecv first, or use "
               "MPI_Sendrecv";
    if (kinds == 1U << NEED_MESSAGE)
        return "each receives before it sends; let one of them send first, or use MPI_Sendrecv";
    if (kinds == 1U << NEED_MEMBERS)
        return "they are in collectives on different communicators; all ranks must make such calls in the "
               "same order";
    return "each waits for a call that the next would make only later; change their order, or make one of "
           "them nonblocking";
}

static struct story wait_cycle(struct teller *teller, const struct finding *finding)
{
    const rankset *cycle = finding->culprits;
    return (struct story){
        say(teller, "%s %s in %s", say_ranks(teller, cycle),
            agree(cycle, "waits for itself", "wait for each other"), say_calls(teller, cycle)),
        cycle_help(teller->scene, cycle),
    };
}

/* A matching probe takes a message, but only MPI_Mrecv lets its send end. */
static const struct need *send_left_probed(const struct scene *scene, int rank)
{
    FOR_EACH_NEED (need, &scene->actors[rank]) {
        bool is_probed = false;
        if (need->kind == NEED_RECEIVE && need->peer >= 0)
            FOR_EACH (const struct record_past_call, past,
                      snapshot_rank(scene->snapshot, need->peer)->queues.record[RECORD_PAST_CALLS])
                if (g_regex_match_simple("^MPI_(M|Im)(probe|recv)", past->call ?: "", G_REGEX_RAW, 0))
                    is_probed = past->kind == OPERATION_PROBE;
        if (is_probed)
            return need;
    }
    return NULL;
}

static struct story inside_mpi(struct teller *teller, const struct finding *finding)
{
    const rankset *stuck = finding->culprits;
    const char *subject = say(teller, "%s %s", say_ranks(teller, stuck), agree(stuck, "is", "are"));
    if (is_stopped(teller, stuck))
        return (struct story){ say(teller, "%s stopped in %s", subject, say_calls(teller, stuck)),
                               resume_help };
    const struct need *probed = send_left_probed(teller->scene, rankset_first(stuck));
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

static struct story unreadable(struct teller *teller, const struct finding *finding)
{
    const rankset *ranks = finding->culprits;
    const struct rank *rank = snapshot_rank(teller->scene->snapshot, rankset_first(ranks));
    if (rank->presence != PRESENT)
        return (struct story){
            say(teller, "%s could not be read%s", say_ranks(teller, ranks),
                finding->need ? say(teller, ", and %s", say_waiters(teller, finding)) : ""),
            "a rank must be on this machine and yours to trace, or its whole core must be given; the notes "
            "say what is missing",
        };
    return (struct story){
        say(teller, "%s %s in %s, but what for could not be read", say_ranks(teller, ranks),
            agree(ranks, "waits", "wait"), say_calls(teller, ranks)),
        rank_is_recorded(rank)
            ? "its partner is in a world that has ended, runs elsewhere or was started without `mpiwhy run`; "
              "`mpiwhy stacks` shows what is here"
            : "start the job with `mpiwhy run -- ...`, which records every call and its arguments",
    };
}

struct story story_of(struct teller *teller, const struct finding *finding)
{
    static struct story (*const stories[])(struct teller *, const struct finding *) = {
        [CAUSE_TAG_MISMATCH] = tag_mismatch,
        [CAUSE_COMM_MISMATCH] = comm_mismatch,
        [CAUSE_RANK_EXITED] = rank_exited,
        [CAUSE_RANK_FINALIZED] = rank_finalized,
        [CAUSE_COLLECTIVE_MISMATCH] = collective_mismatch,
        [CAUSE_RMA_SYNC] = rma_sync,
        [CAUSE_PEER_MISMATCH] = peer_mismatch,
        [CAUSE_COLLECTIVE_MISSING] = collective_missing,
        [CAUSE_NO_MATCHING_SEND] = no_matching_send,
        [CAUSE_NO_MATCHING_RECEIVE] = no_matching_receive,
        [CAUSE_WAIT_CYCLE] = wait_cycle,
        [CAUSE_OUTSIDE_MPI] = outside_mpi,
        [CAUSE_INSIDE_MPI] = inside_mpi,
        [CAUSE_UNREADABLE] = unreadable,
    };
    return stories[finding->cause](teller, finding);
}
