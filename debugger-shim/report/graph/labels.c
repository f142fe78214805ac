#include "report/graph/labels.h"

#include "diagnose/collectives.h"

/* What the ranks of a fold have in common with its first. */
struct common {
    struct stance first;
    bool call, location, kind, request, comm, peer, offset, tag, gathering, awaited;
};

static bool is_same_line(const struct location *a, const struct location *b)
{
    if (!a || !b || a->file != b->file)
        return a == b;
    return a->file ? a->line == b->line : a->module == b->module && a->offset == b->offset;
}

/* Around the ring, by the shorter way. */
static int offset_to_peer(const struct need *need, int size)
{
    int offset = (need->peer - need->rank + size) % size;
    return offset > size / 2 ? offset - size : offset;
}

static void compare_needs(struct common *common, const struct need *need, int size)
{
    const struct need *first = common->first.need;
    common->kind &= need && first && need->kind == first->kind;
    if (!common->kind)
        return;
    common->request &= g_strcmp0(need->call, first->call) == 0;
    common->comm &= need->comm_id == first->comm_id;
    common->peer &= need->peer == first->peer;
    common->offset &= need->peer >= 0 && offset_to_peer(need, size) == offset_to_peer(first, size);
    common->tag &= need->tag == first->tag;
    common->gathering &= need->gathering == first->gathering;
    common->awaited &= need->awaited == first->awaited;
}

static struct common common_to(const struct scene *scene, const struct folding *folding, const rankset *ranks)
{
    struct common common = {
        folding->stances[rankset_first(ranks)], true, true, true, true, true, true, true, true, true, true
    };
    FOR_EACH_RANK (rank, ranks) {
        const struct stance *stance = &folding->stances[rank];
        common.call &=
            stance->wait && common.first.wait && g_strcmp0(stance->wait->call, common.first.wait->call) == 0;
        common.location &= is_same_line(stance->location, common.first.location);
        compare_needs(&common, stance->need, scene->size);
    }
    return common;
}

/* "MPI_Waitall: ", before the call that began what it waits for. */
static const char *say_waiting_call(struct teller *teller, const struct stance *stance)
{
    return g_strcmp0(stance->need->call, stance->wait->call) == 0
               ? ""
               : say(teller, "%s: ", say_call(stance->wait));
}

static const char *say_common_transfer(struct teller *teller, const struct common *common)
{
    const struct need *need = common->first.need;
    const char *peer = "its peer", *comm = common->comm ? say_comm_of_need(teller, need) : NULL;
    if (common->peer)
        peer = say_peer_briefly(teller, need->peer);
    else if (common->offset)
        peer = say(teller, "rank%+d", offset_to_peer(need, teller->scene->size));
    const char *call = common->request && need->call
                           ? say(teller, "%s%s", say_waiting_call(teller, &common->first), need->call)
                           : say_call(common->first.wait);
    return say(teller, "%s %s %s%s%s", call, need->kind == NEED_MESSAGE ? "from" : "to", peer,
               common->tag ? say(teller, ", %s", say_tag(teller, need->tag)) : "",
               comm && !g_str_equal(comm, "MPI_COMM_WORLD") ? say(teller, ", %s", comm) : "");
}

static const char *say_doing(struct teller *teller, const struct common *common, const rankset *ranks)
{
    static const char *const without_a_call[] = { [OUTSIDE] = "outside MPI",
                                                  [FINALIZING] = "in or past MPI_Finalize",
                                                  [EXITED] = "gone",
                                                  [UNSEEN] = "could not be read" };
    enum activity activity = teller->scene->actors[rankset_first(ranks)].activity;
    const struct wait *wait = common->first.wait;
    const struct need *need = common->first.need;
    if (!common->call)
        return activity == WAITING ? say_calls(teller, ranks) : without_a_call[activity];
    if (!common->kind)
        return say_call(wait);
    if (need->kind == NEED_MESSAGE || need->kind == NEED_RECEIVE)
        return say_common_transfer(teller, common);
    if (need->kind == NEED_MEMBERS && common->gathering && common->request)
        return say(teller, "%s%s", say_waiting_call(teller, &common->first), say_collective(teller, need));
    if ((need->kind == NEED_LOCK || need->kind == NEED_EPOCH) && common->comm)
        return say(teller, "%s on %s", say_call(wait), say_comm_of_need(teller, need));
    return say_call(wait);
}

static const char *say_stuck_message(struct teller *teller, const struct diagnosis *diagnosis, int sender)
{
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        const struct envelope *message = finding->message;
        if (!message || message->from != sender)
            continue;
        const char *comm = finding->cause == CAUSE_COMM_MISMATCH
                               ? say(teller, " on %s", say_comm_of_message(teller, message))
                               : "";
        return say(teller, "sent %s to %d%s, never received", say_tag(teller, message->tag), message->to,
                   comm);
    }
    return NULL;
}

/* The arguments in which they differ from the other members of their collective. */
static const char *say_variant(struct teller *teller, const struct common *common)
{
    const struct need *need = common->first.need;
    if (!common->kind || need->kind != NEED_MEMBERS || !common->gathering || !common->awaited)
        return NULL;
    FOR_EACH (const struct party, party, need->gathering->parties) {
        const char *variant = say_party(teller, need->gathering, party);
        if (rankset_has(party->ranks, need->rank) && party->step.call &&
            !g_str_equal(variant, party->step.call))
            return variant;
    }
    return NULL;
}

static const char *say_remark(struct teller *teller, const struct diagnosis *diagnosis,
                              const struct common *common, const struct fold *fold, bool awaits_itself)
{
    bool is_one = rankset_size(fold->ranks) == 1;
    const char *remark = is_one ? say_stuck_message(teller, diagnosis, rankset_first(fold->ranks)) : NULL;
    remark = remark ?: say_variant(teller, common);
    if (remark || is_one || !awaits_itself)
        return remark;
    return common->kind && common->offset ? "a chain: each waits for the next"
                                          : "they also wait among themselves";
}

struct caption caption_of(struct teller *teller, const struct diagnosis *diagnosis,
                          const struct folding *folding, guint index)
{
    const struct fold *fold = folding_fold(folding, index);
    struct common common = common_to(teller->scene, folding, fold->ranks);
    return (struct caption){ say_ranks(teller, fold->ranks), say_doing(teller, &common, fold->ranks),
                             common.location ? common.first.location : NULL,
                             say_remark(teller, diagnosis, &common, fold, fold->awaits >> index & 1) };
}
