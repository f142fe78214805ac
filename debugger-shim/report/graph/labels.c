#include "report/graph/labels.h"

#include "diagnose/collectives.h"
#include "diagnose/first_error.h"
#include "report/comm_names.h"
#include "report/first_error.h"

/* Each flag says whether all ranks of a class have that value in common with the first rank. */
struct shared_fields {
    struct shown_wait first;
    bool call, location, kind, request, comm, peer, offset, tag, collective, awaited;
};

/* Returns the signed distance to the peer, going the shorter way around the ring of ranks. */
static int offset_to_peer(const struct dependency *dep, int size)
{
    int offset = (dep->peer - dep->rank + size) % size;
    return offset > size / 2 ? offset - size : offset;
}

static void compare_deps(struct shared_fields *shared, const struct dependency *dep, int size)
{
    const struct dependency *first = shared->first.dep;
    shared->kind &= dep && first && dep->kind == first->kind;
    if (!shared->kind)
        return;
    shared->request &= g_strcmp0(dep->call, first->call) == 0;
    shared->comm &= dep->comm_id == first->comm_id;
    shared->peer &= dep->peer == first->peer;
    shared->offset &= dep->peer >= 0 && offset_to_peer(dep, size) == offset_to_peer(first, size);
    shared->tag &= dep->tag == first->tag;
    shared->collective &= dep->collective == first->collective;
    shared->awaited &= dep->awaited == first->awaited;
}

static struct shared_fields find_shared_fields(const struct wait_state *state,
                                               const struct class_graph *graph, const rankset *ranks)
{
    struct shared_fields shared = {
        graph->shown_waits[rankset_first(ranks)], true, true, true, true, true, true, true, true, true, true
    };
    FOR_EACH_RANK (rank, ranks) {
        const struct shown_wait *shown = &graph->shown_waits[rank];
        shared.call &=
            shown->wait && shared.first.wait && g_strcmp0(shown->wait->call, shared.first.wait->call) == 0;
        shared.call =
            shared.call && g_strcmp0(shown->wait->library_call, shared.first.wait->library_call) == 0;
        shared.location &= location_is_same_line(shown->location, shared.first.location);
        compare_deps(&shared, shown->dep, state->size);
    }
    return shared;
}

/* Returns a prefix such as "MPI_Waitall: " if the waiting call is not the one that began the operation. */
static const char *fmt_waiting_call(struct formatter *fmt, const struct shown_wait *shown)
{
    return g_strcmp0(shown->dep->call, shown->wait->call) == 0 || shown->wait->library_call
               ? ""
               : fmt_printf(fmt, "%s: ", shown->wait->call ?: "an MPI call");
}

static const char *fmt_common_message(struct formatter *fmt, const struct shared_fields *shared)
{
    const struct dependency *dep = shared->first.dep;
    const char *peer = "another rank", *comm = shared->comm ? fmt_comm_of_dep(fmt, dep) : NULL;
    if (shared->peer)
        peer = fmt_peer(fmt, dep->peer);
    else if (shared->offset)
        peer = fmt_printf(fmt, "rank%+d", offset_to_peer(dep, fmt->state->size));
    const char *call = shared->request && dep->call && !shared->first.wait->library_call
                           ? fmt_printf(fmt, "%s%s", fmt_waiting_call(fmt, &shared->first), dep->call)
                           : fmt_call(shared->first.wait);
    return fmt_printf(fmt, "%s %s %s%s%s", call, dep->kind == DEP_RECEIVE ? "from" : "to", peer,
                      shared->tag ? fmt_printf(fmt, ", %s", fmt_tag(fmt, dep->tag)) : "",
                      comm && !g_str_equal(comm, "MPI_COMM_WORLD") ? fmt_printf(fmt, ", on %s", comm) : "");
}

static const char *fmt_activity(struct formatter *fmt, const struct shared_fields *shared,
                                const rankset *ranks)
{
    static const char *const without_a_call[] = { [ACTIVITY_OUTSIDE_MPI] = "outside MPI",
                                                  [ACTIVITY_FINALIZING] = "in or past MPI_Finalize",
                                                  [ACTIVITY_GONE] = "has exited",
                                                  [ACTIVITY_UNREAD] = "could not be read" };
    enum activity activity = fmt->state->ranks[rankset_first(ranks)].activity;
    const struct wait *wait = shared->first.wait;
    const struct dependency *dep = shared->first.dep;
    if (!shared->call)
        return activity == ACTIVITY_WAITING ? fmt_calls(fmt, ranks) : without_a_call[activity];
    if (!shared->kind)
        return fmt_call(wait);
    if (dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND)
        return fmt_common_message(fmt, shared);
    if (dep->kind == DEP_COLLECTIVE && shared->collective && shared->request)
        return fmt_printf(fmt, "%s%s", fmt_waiting_call(fmt, &shared->first), fmt_collective(fmt, dep));
    if ((dep->kind == DEP_LOCK || dep->kind == DEP_EPOCH) && shared->comm)
        return fmt_printf(fmt, "%s on %s", fmt_call(wait), fmt_comm_of_dep(fmt, dep));
    return fmt_call(wait);
}

/* Arrows stand for all of a rank's operations, so a label that names one peer says if there are others. */
static const char *fmt_other_peers(struct formatter *fmt, const struct class_graph *graph,
                                   const struct shared_fields *shared, const rankset *ranks)
{
    if (!shared->call || !shared->kind || !dep_is_p2p(shared->first.dep))
        return "";
    size_t with_others = 0;
    FOR_EACH_RANK (rank, ranks) {
        bool has_other = false;
        FOR_EACH_DEP (dep, &fmt->state->ranks[rank])
            has_other |= dep->awaited && dep->awaited != graph->shown_waits[rank].dep->awaited;
        with_others += has_other;
    }
    if (with_others == 0)
        return "";
    return with_others == rankset_size(ranks) ? " (and other peers)" : " (some have other peers too)";
}

static const char *fmt_unreceived_message(struct formatter *fmt, const struct diagnosis *diagnosis,
                                          int sender)
{
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        const struct envelope *message = finding->message;
        if (!message || message->from != sender)
            continue;
        const char *comm = cause_has(finding->cause, SHOWS_COMM)
                               ? fmt_printf(fmt, " on %s", fmt_comm_of_message(fmt, message))
                               : "";
        return fmt_printf(fmt, "sent %s to rank %d%s, never received", fmt_tag(fmt, message->tag),
                          message->to, comm);
    }
    return NULL;
}

/* Describes the arguments in which these ranks differ from other members of their collective, or returns
 * NULL. */
static const char *fmt_variant(struct formatter *fmt, const struct shared_fields *shared)
{
    const struct dependency *dep = shared->first.dep;
    if (!shared->kind || dep->kind != DEP_COLLECTIVE || !shared->collective || !shared->awaited)
        return NULL;
    const GArray *groups = dep->collective->call_groups;
    FOR_EACH (const struct call_group, own, groups) {
        if (!own->step.call || !rankset_has(own->ranks, dep->rank))
            continue;
        FOR_EACH (const struct call_group, other, groups)
            if (own->is_overflow || (other != own && g_strcmp0(other->step.call, own->step.call) == 0))
                return fmt_call_group(fmt, dep->collective, own);
    }
    return NULL;
}

/* Returns "raised KeyError: 1" if all of these culprits did, and else NULL. */
static const char *fmt_common_error(struct formatter *fmt, const struct rank_class *class)
{
    const struct rank_error *first = first_error_of(fmt->state, rankset_first(class->ranks));
    if (!first || class->role != ROLE_CULPRIT)
        return NULL;
    struct rank_error common = *first;
    FOR_EACH_RANK (rank, class->ranks) {
        const struct rank_error *error = first_error_of(fmt->state, rank);
        if (!error || error->kind != first->kind || error->name != first->name || error->call != first->call)
            return NULL;
        common.is_unsure |= error->is_unsure;
        common.message = error->message == common.message ? common.message : NULL;
    }
    return fmt_error(fmt, &common);
}

static const char *fmt_remark(struct formatter *fmt, const struct diagnosis *diagnosis,
                              const struct shared_fields *shared, const struct rank_class *class,
                              bool awaits_itself)
{
    bool is_one = rankset_size(class->ranks) == 1;
    const char *remark = is_one ? fmt_unreceived_message(fmt, diagnosis, rankset_first(class->ranks)) : NULL;
    remark = fmt_common_error(fmt, class) ?: remark ?: fmt_variant(fmt, shared);
    if (remark || is_one || !awaits_itself)
        return remark;
    return shared->kind && shared->offset ? "a chain: each waits for the next"
                                          : "they also wait among themselves";
}

struct class_label label_of_class(struct formatter *fmt, const struct diagnosis *diagnosis,
                                  const struct class_graph *graph, guint index)
{
    const struct rank_class *class = class_graph_at(graph, index);
    struct shared_fields shared = find_shared_fields(fmt->state, graph, class->ranks);
    const char *what = fmt_printf(fmt, "%s%s", fmt_activity(fmt, &shared, class->ranks),
                                  fmt_other_peers(fmt, graph, &shared, class->ranks));
    return (struct class_label){ fmt_ranks(fmt, class->ranks), what,
                                 shared.location ? shared.first.location : NULL,
                                 fmt_remark(fmt, diagnosis, &shared, class, class->awaits >> index & 1) };
}
