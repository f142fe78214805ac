#include "report/graph/labels.h"

#include "diagnose/collectives.h"

/* What the ranks of a fold have in common with its first. */
struct common {
    struct stance first;
    bool call, location, kind, request, comm, peer, offset, tag, collective, awaited;
};

static bool is_same_line(const struct location *a, const struct location *b)
{
    if (!a || !b || a->file != b->file)
        return a == b;
    return a->file ? a->line == b->line : a->module == b->module && a->offset == b->offset;
}

/* Around the ring, by the shorter way. */
static int offset_to_peer(const struct dependency *dep, int size)
{
    int offset = (dep->peer - dep->rank + size) % size;
    return offset > size / 2 ? offset - size : offset;
}

static void compare_needs(struct common *common, const struct dependency *dep, int size)
{
    const struct dependency *first = common->first.dep;
    common->kind &= dep && first && dep->kind == first->kind;
    if (!common->kind)
        return;
    common->request &= g_strcmp0(dep->call, first->call) == 0;
    common->comm &= dep->comm_id == first->comm_id;
    common->peer &= dep->peer == first->peer;
    common->offset &= dep->peer >= 0 && offset_to_peer(dep, size) == offset_to_peer(first, size);
    common->tag &= dep->tag == first->tag;
    common->collective &= dep->collective == first->collective;
    common->awaited &= dep->awaited == first->awaited;
}

static struct common common_to(const struct wait_state *state, const struct folding *folding,
                               const rankset *ranks)
{
    struct common common = {
        folding->stances[rankset_first(ranks)], true, true, true, true, true, true, true, true, true, true
    };
    FOR_EACH_RANK (rank, ranks) {
        const struct stance *stance = &folding->stances[rank];
        common.call &=
            stance->wait && common.first.wait && g_strcmp0(stance->wait->call, common.first.wait->call) == 0;
        common.location &= is_same_line(stance->location, common.first.location);
        compare_needs(&common, stance->dep, state->size);
    }
    return common;
}

/* "MPI_Waitall: ", before the call that began what it waits for. */
static const char *fmt_waiting_call(struct formatter *fmt, const struct stance *stance)
{
    return g_strcmp0(stance->dep->call, stance->wait->call) == 0
               ? ""
               : fmt_printf(fmt, "%s: ", fmt_call(stance->wait));
}

static const char *fmt_common_transfer(struct formatter *fmt, const struct common *common)
{
    const struct dependency *dep = common->first.dep;
    const char *peer = "its peer", *comm = common->comm ? fmt_comm_of_dep(fmt, dep) : NULL;
    if (common->peer)
        peer = fmt_peer_briefly(fmt, dep->peer);
    else if (common->offset)
        peer = fmt_printf(fmt, "rank%+d", offset_to_peer(dep, fmt->state->size));
    const char *call = common->request && dep->call
                           ? fmt_printf(fmt, "%s%s", fmt_waiting_call(fmt, &common->first), dep->call)
                           : fmt_call(common->first.wait);
    return fmt_printf(fmt, "%s %s %s%s%s", call, dep->kind == DEP_RECEIVE ? "from" : "to", peer,
                      common->tag ? fmt_printf(fmt, ", %s", fmt_tag(fmt, dep->tag)) : "",
                      comm && !g_str_equal(comm, "MPI_COMM_WORLD") ? fmt_printf(fmt, ", %s", comm) : "");
}

static const char *fmt_doing(struct formatter *fmt, const struct common *common, const rankset *ranks)
{
    static const char *const without_a_call[] = { [ACTIVITY_OUTSIDE_MPI] = "outside MPI",
                                                  [ACTIVITY_FINALIZING] = "in or past MPI_Finalize",
                                                  [ACTIVITY_EXITED] = "gone",
                                                  [ACTIVITY_UNREAD] = "could not be read" };
    enum activity activity = fmt->state->ranks[rankset_first(ranks)].activity;
    const struct wait *wait = common->first.wait;
    const struct dependency *dep = common->first.dep;
    if (!common->call)
        return activity == ACTIVITY_WAITING ? fmt_calls(fmt, ranks) : without_a_call[activity];
    if (!common->kind)
        return fmt_call(wait);
    if (dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND)
        return fmt_common_transfer(fmt, common);
    if (dep->kind == DEP_COLLECTIVE && common->collective && common->request)
        return fmt_printf(fmt, "%s%s", fmt_waiting_call(fmt, &common->first), fmt_collective(fmt, dep));
    if ((dep->kind == DEP_LOCK || dep->kind == DEP_EPOCH) && common->comm)
        return fmt_printf(fmt, "%s on %s", fmt_call(wait), fmt_comm_of_dep(fmt, dep));
    return fmt_call(wait);
}

static const char *fmt_stuck_message(struct formatter *fmt, const struct diagnosis *diagnosis, int sender)
{
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        const struct envelope *message = finding->message;
        if (!message || message->from != sender)
            continue;
        const char *comm = finding->cause == CAUSE_COMM_MISMATCH
                               ? fmt_printf(fmt, " on %s", fmt_comm_of_message(fmt, message))
                               : "";
        return fmt_printf(fmt, "sent %s to %d%s, never received", fmt_tag(fmt, message->tag), message->to,
                          comm);
    }
    return NULL;
}

/* The arguments in which they differ from the other members of their collective. */
static const char *fmt_variant(struct formatter *fmt, const struct common *common)
{
    const struct dependency *dep = common->first.dep;
    if (!common->kind || dep->kind != DEP_COLLECTIVE || !common->collective || !common->awaited)
        return NULL;
    FOR_EACH (const struct call_group, call_group, dep->collective->call_groups) {
        const char *variant = fmt_call_group(fmt, dep->collective, call_group);
        if (rankset_has(call_group->ranks, dep->rank) && call_group->step.call &&
            !g_str_equal(variant, call_group->step.call))
            return variant;
    }
    return NULL;
}

static const char *fmt_remark(struct formatter *fmt, const struct diagnosis *diagnosis,
                              const struct common *common, const struct fold *fold, bool awaits_itself)
{
    bool is_one = rankset_size(fold->ranks) == 1;
    const char *remark = is_one ? fmt_stuck_message(fmt, diagnosis, rankset_first(fold->ranks)) : NULL;
    remark = remark ?: fmt_variant(fmt, common);
    if (remark || is_one || !awaits_itself)
        return remark;
    return common->kind && common->offset ? "a chain: each waits for the next"
                                          : "they also wait among themselves";
}

struct caption caption_of(struct formatter *fmt, const struct diagnosis *diagnosis,
                          const struct folding *folding, guint index)
{
    const struct fold *fold = folding_fold(folding, index);
    struct common common = common_to(fmt->state, folding, fold->ranks);
    return (struct caption){ fmt_ranks(fmt, fold->ranks), fmt_doing(fmt, &common, fold->ranks),
                             common.location ? common.first.location : NULL,
                             fmt_remark(fmt, diagnosis, &common, fold, fold->awaits >> index & 1) };
}
