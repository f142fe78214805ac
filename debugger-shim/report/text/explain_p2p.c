/* The causes that lie in one send or receive. */
#include "report/text/explain_causes.h"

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

struct story tell_tag_mismatch(struct teller *teller, const struct finding *finding)
{
    return (struct story){
        say(teller, "%s, but rank %d sent tag %d%s", say_awaited(teller, finding->need),
            finding->message->from, finding->message->tag, say_likewise(teller, finding)),
        "the send and the receive differ only in their tag; give both the same one",
    };
}

struct story tell_comm_mismatch(struct teller *teller, const struct finding *finding)
{
    return (struct story){
        say(teller, "%s on %s, but rank %d sent it on %s%s", say_awaited(teller, finding->need),
            say_comm_of_need(teller, finding->need), finding->message->from,
            say_comm_of_message(teller, finding->message), say_likewise(teller, finding)),
        "a message is received only on the communicator that it was sent on, and a duplicate is another one",
    };
}

struct story tell_peer_mismatch(struct teller *teller, const struct finding *finding)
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

struct story tell_no_matching_send(struct teller *teller, const struct finding *finding)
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

static struct story tell_probed_in_vain(struct teller *teller, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *example =
        message ? say(teller, "; rank %d sent tag %d to rank %d", message->from, message->tag, message->to)
                : "";
    return (struct story){
        say(teller, "%s %s finding a message with MPI_Iprobe without receiving it%s",
            say_ranks(teller, finding->culprits), agree(finding->culprits, "keeps", "keep"), example),
        "a probe finds the same message until it is received, and none behind it; receive it, or probe for "
        "just the source and tag that you want",
    };
}

struct story tell_no_matching_receive(struct teller *teller, const struct finding *finding)
{
    if (finding->probed)
        return tell_probed_in_vain(teller, finding);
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
