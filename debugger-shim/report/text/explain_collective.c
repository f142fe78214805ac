/* The causes that lie in how several ranks meet: collectives, windows and cycles. */
#include "report/text/explain_causes.h"

#include <inttypes.h>

struct story tell_collective_mismatch(struct teller *teller, const struct finding *finding)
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

struct story tell_collective_missing(struct teller *teller, const struct finding *finding)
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

struct story tell_rma_sync(struct teller *teller, const struct finding *finding)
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
    return tell_collective_missing(teller, finding);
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

struct story tell_wait_cycle(struct teller *teller, const struct finding *finding)
{
    const rankset *cycle = finding->culprits;
    return (struct story){
        say(teller, "%s %s in %s", say_ranks(teller, cycle),
            agree(cycle, "waits for itself", "wait for each other"), say_calls(teller, cycle)),
        cycle_help(teller->scene, cycle),
    };
}
