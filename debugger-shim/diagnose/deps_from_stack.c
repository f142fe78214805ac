#include "diagnose/deps_from_stack.h"

#include "common/hash3.h"
#include "diagnose/collectives.h"
#include "snapshot/call_kinds.h"
#include "snapshot/trim_groups.h"

/* Numbers of recorded steps begin at 1. */
enum { INFERRED_STEP = 0 };

/* The whole world stands in for a group that cannot be read. */
static const rankset *members_of(struct scene *scene, int rank, uint64_t id)
{
    const struct queue_comm *comm = index_listed_comm(scene->index, rank, id);
    if (comm && !comm->members)
        comm = hash3_get(scene->kept_comms, id, 0, 0);
    if (!comm)
        return scene_world(scene, rank);
    bool is_new;
    rankset *members = scene_set(scene, SET_COMM, id, 0, &is_new);
    if (is_new) {
        group_pile_runs(members, (const struct record_run *)comm->members->data, comm->members->len);
        rankset_normalize(members);
    }
    rankset_add(members, rank);
    return members;
}

GHashTable *infer_kept_comms(const struct snapshot *snapshot)
{
    GHashTable *kept = hash3_new(NULL);
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
            if (comm->members && comm->members->len > FEW_RUNS)
                hash3_set(kept, comm->id, 0, 0, (void *)comm);
    return kept;
}

static struct need need_of_entry(int rank, enum need_kind kind, const struct queue_entry *entry)
{
    return (struct need){ kind,
                          DOUBTFUL,
                          rank,
                          .comm_id = entry->comm_id,
                          .comm_name = entry->comm_name,
                          .peer = entry->flags & MQSX_PEER_UNREAD ? RECORD_NONE : entry->peer,
                          .tag = entry->flags & MQSX_TAG_UNREAD ? RECORD_NONE : entry->tag,
                          .bytes = entry->flags & MQSX_BYTES_UNREAD ? -1 : entry->bytes };
}

static void add_transfer(struct scene *scene, GArray *needs, struct need need)
{
    need.awaited = need.peer >= 0 ? scene_one(scene, need.peer) : members_of(scene, need.rank, need.comm_id);
    g_array_append_val(needs, need);
}

static void add_listed(struct scene *scene, int rank, mqs_op_class op_class, GArray *needs)
{
    enum need_kind kind = op_class == mqs_pending_sends ? NEED_RECEIVE : NEED_MESSAGE;
    FOR_EACH (const struct queue_entry, entry,
              snapshot_rank(scene->snapshot, rank)->queues.of[op_class].entries)
        if (!(entry->flags & MQSX_INTERNAL) && entry->status == mqs_st_pending)
            add_transfer(scene, needs, need_of_entry(rank, kind, entry));
}

/* Some libraries keep no list of sends, but the receiver's queue shows a send that waits for it. */
static void add_sends(struct scene *scene, int rank, GArray *needs)
{
    guint before = needs->len;
    add_listed(scene, rank, mqs_pending_sends, needs);
    const GPtrArray *outbox = needs->len == before ? scene->actors[rank].outbox : NULL;
    for (guint i = 0; outbox && i < outbox->len; i++) {
        const struct envelope *envelope = outbox->pdata[i];
        if (envelope->arrived && (envelope->arrived->flags & MQSX_AWAITS_RECEIVER)) {
            struct need need = need_of_entry(rank, NEED_RECEIVE, envelope->arrived);
            need.peer = envelope->to;
            add_transfer(scene, needs, need);
        }
    }
}

/* A collective shows its communicator through its own traffic. A wildcard may be a standing receive of the
 * library's, so it counts last. */
static const struct queue_entry *internal_entry(const struct scene *scene, int rank, int lowest_peer)
{
    static const mqs_op_class classes[] = { mqs_pending_receives, mqs_pending_sends };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        FOR_EACH (const struct queue_entry, entry,
                  snapshot_rank(scene->snapshot, rank)->queues.of[classes[i]].entries)
            if ((entry->flags & MQSX_INTERNAL) && entry->peer >= lowest_peer &&
                index_listed_comm(scene->index, rank, entry->comm_id))
                return entry;
    return NULL;
}

static const struct queue_comm *find_world(const struct rank *rank)
{
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (g_strcmp0(comm->name, "MPI_COMM_WORLD") == 0)
            return comm;
    return NULL;
}

static void add_collective(struct scene *scene, int i, const struct wait *wait, bool is_sure)
{
    const struct rank *rank = snapshot_rank(scene->snapshot, i);
    const struct queue_entry *entry = internal_entry(scene, i, 0)
                                          ?: is_sure ? internal_entry(scene, i, RECORD_ANY)
                                                     : NULL;
    if (!entry && !is_sure)
        return;
    struct need need = { NEED_MEMBERS, DOUBTFUL, i, is_sure ? wait->call : NULL, .bytes = -1 };
    need.comm_id = entry ? entry->comm_id : find_world(rank) ? find_world(rank)->id : (uint64_t)rank->world;
    need.comm_name = entry ? entry->comm_name : NULL;
    need.peer = entry ? entry->peer : RECORD_NONE;
    g_array_append_val(wait->needs, need);
}

/* A blocking receive is the last that was posted on its communicator. The others were left pending. */
static void set_aside_receives(struct scene *scene, GArray *needs, bool keeps_last)
{
    guint kept = 0;
    for (guint i = 0; i < needs->len; i++) {
        const struct need *need = &g_array_index(needs, struct need, i);
        if (!keeps_last || (i + 1 < needs->len && need[1].comm_id == need->comm_id))
            scene_add_posted(scene, need);
        else
            g_array_index(needs, struct need, kept++) = *need;
    }
    g_array_set_size(needs, kept);
}

static void infer_wait(struct scene *scene, int rank, const struct wait *wait)
{
    enum call_kind kind = call_kind_of(wait->call);
    bool completes = kind == CALL_WAIT_ALL || kind == CALL_WAIT_ANY || kind == CALL_POLL || !wait->call;
    bool blocks_to_receive = kind == CALL_RECEIVE || kind == CALL_SEND_RECEIVE;
    add_listed(scene, rank, mqs_pending_receives, wait->needs);
    if (!completes)
        set_aside_receives(scene, wait->needs, blocks_to_receive);
    if (completes || kind == CALL_SEND || kind == CALL_SEND_RECEIVE)
        add_sends(scene, rank, wait->needs);
    if (completes || kind == CALL_COLLECTIVE)
        add_collective(scene, rank, wait, kind == CALL_COLLECTIVE);
    if (wait->needs->len > 0 || wait->mode == ENDS_MPI || kind == CALL_END_SESSION)
        return;
    /* A probe that passes over a message is likelier to be mistaken itself than to wait for a late rank. */
    bool passes_over = kind == CALL_PROBE && mail_inbox(scene->mail, rank);
    struct need need = kind == CALL_INIT
                           ? scene_start_need(scene, rank)
                           : (struct need){ NEED_UNSEEN, DOUBTFUL, rank,
                                            .awaited = passes_over ? NULL : scene_world(scene, rank) };
    g_array_append_val(wait->needs, need);
}

void needs_from_queues(struct scene *scene, int rank)
{
    FOR_EACH (const struct wait, wait, scene->actors[rank].waits)
        infer_wait(scene, rank, wait);
}

static struct gathering *gather(struct scene *scene, const struct need *first)
{
    struct gathering *gathering = gathering_new(INFERRED_STEP);
    hash3_set(scene->gatherings, first->comm_id, INFERRED_STEP, 0, gathering);
    rankset_add_all(gathering->members, members_of(scene, first->rank, first->comm_id));
    FOR_EACH_RANK (member, gathering->members) {
        FOR_EACH_NEED (need, &scene->actors[member]) {
            if (need->kind == NEED_MEMBERS && need->comm_id == first->comm_id) {
                rankset_add(gathering->inside, member);
                gathering_join(gathering, member,
                               &(struct record_step){ .root = RECORD_NONE, .bytes = -1, .call = need->call });
            }
        }
        if (!rankset_has(gathering->inside, member)) {
            rankset_add(gathering->absent, member);
            rankset_add(gathering->missing, member);
        }
    }
    return gathering;
}

void infer_gatherings(struct scene *scene)
{
    for (int rank = 0; rank < scene->size; rank++) {
        FOR_EACH (const struct wait, wait, scene->actors[rank].waits) {
            FOR_EACH (struct need, need, wait->needs) {
                if (need->kind != NEED_MEMBERS || need->gathering)
                    continue;
                need->gathering =
                    hash3_get(scene->gatherings, need->comm_id, INFERRED_STEP, 0) ?: gather(scene, need);
                /* While some are absent, others in a different call may simply have run ahead. */
                const rankset *absent = need->gathering->absent;
                need->awaited = absent->len > 0 ? absent : gathering_awaited_by(need->gathering, rank);
                /* An intercommunicator lists only its own side. */
                if (need->awaited->len == 0 && need->peer >= 0 &&
                    !rankset_has(need->gathering->members, need->peer))
                    need->awaited = scene_one(scene, need->peer);
                if (need->awaited->len == 0) {
                    need->outlook = UNDER_WAY;
                    need->awaited = need->gathering->members;
                }
            }
        }
    }
}
