/* The causes that lie in one send or receive. */
#include "report/text/explain_causes.h"

static const char *fmt_awaited(struct formatter *fmt, const struct dependency *receive)
{
    const char *verb =
        wait_state_is_only_posted(fmt->state, receive) ? "has posted a receive for" : "waits for";
    return fmt_printf(fmt, "rank %d %s %s from %s", receive->rank, verb, fmt_tag(fmt, receive->tag),
                      fmt_peer(fmt, receive->peer));
}

static const char *fmt_likewise(struct formatter *fmt, const struct finding *finding)
{
    return rankset_size(finding->culprits) > 2
               ? fmt_printf(fmt, "; likewise among %s", fmt_ranks(fmt, finding->culprits))
               : "";
}

struct explanation explain_tag_mismatch(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt, "%s, but rank %d sent tag %d%s", fmt_awaited(fmt, finding->dep),
                   finding->message->from, finding->message->tag, fmt_likewise(fmt, finding)),
        "the send and the receive differ only in their tag; give both the same one",
    };
}

struct explanation explain_comm_mismatch(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt, "%s on %s, but rank %d sent it on %s%s", fmt_awaited(fmt, finding->dep),
                   fmt_comm_of_dep(fmt, finding->dep), finding->message->from,
                   fmt_comm_of_message(fmt, finding->message), fmt_likewise(fmt, finding)),
        "a message is received only on the communicator that it was sent on, and a duplicate is another one",
    };
}

struct explanation explain_peer_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *awaited = fmt_awaited(fmt, finding->dep), *likewise = fmt_likewise(fmt, finding);
    if (message->to != finding->dep->rank)
        return (struct explanation){
            fmt_printf(fmt, "%s, but rank %d sent it to rank %d%s", awaited, message->from, message->to,
                       likewise),
            fmt_printf(fmt,
                       "check the destination of the send; if it is right, rank %d has skipped a second send",
                       message->from),
        };
    return (struct explanation){
        fmt_printf(fmt, "%s, but it was rank %d that sent it%s", awaited, message->from, likewise),
        fmt_printf(fmt,
                   "check the source of the receive; if it is right, rank %d skipped its send, or an earlier "
                   "MPI_ANY_SOURCE took it",
                   finding->dep->peer),
    };
}

static const char *fmt_skipped(struct formatter *fmt, const struct finding *finding, const char *call)
{
    const char *culprits = fmt_ranks(fmt, finding->culprits);
    if (finding->skipped_in_loop)
        return fmt_printf(
            fmt, "%s made this %s the time before, and skipped it now; both ends must take the same branches",
            culprits, call);
    return fmt_printf(
        fmt,
        "either %s skipped a %s or makes it too late, or rank %d has one call too many; compare their "
        "branches and loop counts",
        culprits, call, finding->dep->rank);
}

struct explanation explain_no_matching_send(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    if (dep->kind == DEP_PARTITIONS)
        return (struct explanation){
            fmt_printf(
                fmt, "rank %d waits for its partitioned send to %s, but has not marked every partition ready",
                dep->rank, fmt_peer(fmt, dep->peer)),
            "call MPI_Pready for every partition before waiting for the send",
        };
    return (struct explanation){
        fmt_printf(fmt, "%s, but %s went on to %s without sending it", fmt_awaited(fmt, dep),
                   fmt_ranks(fmt, finding->culprits), fmt_calls(fmt, finding->culprits)),
        fmt_skipped(fmt, finding, "send"),
    };
}

static struct explanation explain_probed_in_vain(struct formatter *fmt, const struct finding *finding)
{
    const struct envelope *message = finding->message;
    const char *example = message ? fmt_printf(fmt, "; rank %d sent tag %d to rank %d", message->from,
                                               message->tag, message->to)
                                  : "";
    return (struct explanation){
        fmt_printf(fmt, "%s %s finding a message with MPI_Iprobe without receiving it%s",
                   fmt_ranks(fmt, finding->culprits), fmt_plural(finding->culprits, "keeps", "keep"),
                   example),
        "a probe finds the same message until it is received, and none behind it; receive it, or probe for "
        "just the source and tag that you want",
    };
}

struct explanation explain_no_matching_receive(struct formatter *fmt, const struct finding *finding)
{
    if (finding->probed)
        return explain_probed_in_vain(fmt, finding);
    const struct dependency *dep = finding->dep;
    const char *went_on = fmt_printf(fmt, "%s went on to %s without receiving it",
                                     fmt_ranks(fmt, finding->culprits), fmt_calls(fmt, finding->culprits));
    if (!dep)
        return (struct explanation){
            fmt_printf(fmt, "rank %d sent tag %d to rank %d, but %s", finding->message->from,
                       finding->message->tag, finding->message->to, went_on),
            "every message must be received before MPI_Finalize, which may wait for it",
        };
    return (struct explanation){
        fmt_printf(fmt, "rank %d waits to send %s to %s, but %s", dep->rank, fmt_tag(fmt, dep->tag),
                   fmt_peer(fmt, dep->peer), went_on),
        fmt_skipped(fmt, finding, "receive"),
    };
}
