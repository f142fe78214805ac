#include "diagnose/deps_recorded.h"

#include "diagnose/collective_proof.h"
#include "diagnose/collectives.h"
#include "diagnose/locks.h"
#include "snapshot/call_kinds.h"

static const rankset *peers_of(struct scene *scene, const struct need *need)
{
    if (need->peer != RECORD_ANY)
        return scene_one(scene, need->peer);
    const struct group *group = index_group(scene->index, need->rank, need->context);
    return group->sides[group_peer_side(group, need->rank)];
}

/* `must_wait` says that MPI's rules keep the call from ending without its partner. */
static void judge_transfer(struct scene *scene, struct need *need, enum match match, bool must_wait)
{
    need->awaited = peers_of(scene, need);
    if (match == MATCH_NONE_RENDEZVOUS || (match == MATCH_NONE && must_wait))
        need_prove(need, need->awaited);
    else
        need->outlook = match == MATCH_FOUND ? UNDER_WAY : match == MATCH_UNSURE ? DOUBTFUL : BLOCKED_SOFT;
    scene->wants_library |= match == MATCH_UNSURE;
}

static void judge_message(struct scene *scene, struct need *need, const struct record_operation *operation)
{
    bool sends = operation->kind == OPERATION_SEND;
    if (operation->flags & OPERATION_UNREADY) {
        need->kind = NEED_PARTITIONS;
        need->awaited = scene_one(scene, need->rank);
        need_prove(need, need->awaited);
        return;
    }
    need->kind = need->context->kind == CONTEXT_WINDOW ? NEED_EPOCH : sends ? NEED_RECEIVE : NEED_MESSAGE;
    bool must_wait = sends ? operation->flags & OPERATION_SYNCHRONOUS : !(operation->flags & OPERATION_LAZY);
    judge_transfer(scene, need, matching_result(scene->matching, need->rank, operation), must_wait);
}

/* Its partner may be in another world, or in a group that we do not know. */
static bool is_out_of_sight(struct scene *scene, int rank, const struct record_context *context,
                            const struct record_operation *operation)
{
    bool names_peer = operation->kind != OPERATION_COLLECTIVE && operation->peer >= 0;
    if (!context || names_peer)
        return !context;
    return (context->flags & CONTEXT_FOREIGN) || !index_group(scene->index, rank, context)->is_known;
}

static struct need need_of(struct scene *scene, int rank, const struct record_operation *operation)
{
    const struct record_context *context =
        rank_context(snapshot_rank(scene->snapshot, rank), operation->context);
    struct need need = { NEED_LOCAL,
                         UNDER_WAY,
                         rank,
                         operation->call,
                         operation->site,
                         context ? context->id : 0,
                         context,
                         .peer = operation->peer,
                         .tag = operation->tag,
                         .bytes = operation->bytes };
    if (operation->kind == OPERATION_OPAQUE || (operation->flags & OPERATION_CANCELLED))
        return need;
    if (is_out_of_sight(scene, rank, context, operation)) {
        need.kind = NEED_UNSEEN;
        need.outlook = DOUBTFUL;
    } else if (operation->kind == OPERATION_COLLECTIVE) {
        gathering_judge(scene, &need, operation);
        collective_prove(scene, &need, operation);
    } else if (operation->kind == OPERATION_LOCK) {
        locks_judge(scene, &need, operation);
    } else {
        judge_message(scene, &need, operation);
    }
    return need;
}

static bool is_buffered(const struct record_send *send)
{
    return (send->flags & OPERATION_BUFFERED) && send->peer >= 0;
}

/* The ledgers cannot tell when the receiver has forgotten the communicator. `suspects_untold` blames those.
 */
static enum match match_buffered(const struct scene *scene, int rank, const struct record_send *send,
                                 bool suspects_untold)
{
    const struct record_context *context = rank_context(snapshot_rank(scene->snapshot, rank), send->context);
    const struct envelope *envelope = mail_find(scene->mail, send->peer, context->id, rank, send->tag);
    if (matching_result_of_last_send(scene->matching, rank, send) == MATCH_NONE_RENDEZVOUS)
        return MATCH_NONE_RENDEZVOUS;
    if (envelope && envelope_unmatched(envelope) > 0)
        return envelope->contested ? MATCH_UNSURE : MATCH_NONE_YET;
    bool is_suspect = suspects_untold && send->bytes > SURELY_EAGER_BYTES &&
                      mail_certainty(scene->mail, rank, context, rank, send->peer) == LISTED_SOME;
    return is_suspect ? MATCH_UNSURE : MATCH_FOUND;
}

/* The rank remembers only its latest sends, so it may be held up by an older one too. */
static void add_buffered_sends(struct scene *scene, int i, const struct record_operation *drain,
                               GArray *needs)
{
    const struct rank *rank = snapshot_rank(scene->snapshot, i);
    struct need older = { NEED_LOCAL, UNDER_WAY, .rank = i };
    g_array_append_val(needs, older);
    bool some_stuck = false;
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS])
        some_stuck |= is_buffered(send) && match_buffered(scene, i, send, false) != MATCH_FOUND;
    FOR_EACH (const struct record_send, send, rank->queues.record[RECORD_SENDS]) {
        if (!is_buffered(send))
            continue;
        const struct record_context *context = rank_context(rank, send->context);
        struct need need = { NEED_RECEIVE,     UNDER_WAY,           i,       send->call,
                             send->site,       context->id,         context, .peer = send->peer,
                             .tag = send->tag, .bytes = send->bytes };
        enum match match = match_buffered(scene, i, send, !some_stuck);
        judge_transfer(scene, &need, drain->flags & OPERATION_LAZY ? MIN(match, MATCH_NONE_YET) : match,
                       false);
        g_array_append_val(needs, need);
    }
}

static bool is_over(const struct rank *rank, const struct record_operation *operation)
{
    const struct record_context *context = rank_context(rank, operation->context);
    bool is_transfer = operation->kind == OPERATION_SEND || operation->kind == OPERATION_RECEIVE ||
                       operation->kind == OPERATION_PROBE || operation->kind == OPERATION_LOCK;
    bool has_null_peer =
        is_transfer && operation->peer == RECORD_NONE && context && !(context->flags & CONTEXT_FOREIGN);
    return has_null_peer || (operation->flags & (OPERATION_DONE | OPERATION_BUFFERED));
}

static void add_operation(struct scene *scene, int rank, const struct wait *wait,
                          const struct record_operation *operation)
{
    bool over = is_over(snapshot_rank(scene->snapshot, rank), operation);
    if (over && wait->mode != WAITS_FOR_ANY)
        return;
    if (operation->kind == OPERATION_DRAIN) {
        add_buffered_sends(scene, rank, operation, wait->needs);
        return;
    }
    struct need need =
        over ? (struct need){ NEED_LOCAL, UNDER_WAY, .rank = rank } : need_of(scene, rank, operation);
    g_array_append_val(wait->needs, need);
    /* A generalized request has a poll function, and a freed communicator's last request runs its delete
     * callbacks. Both are the program's code, and run within the wait. */
    bool frees = need.context && (need.context->flags & CONTEXT_FREED) && need.outlook != BLOCKED_HARD;
    if ((operation->kind == OPERATION_OPAQUE || frees) && call_kind_of(wait->call) == CALL_WAIT_ALL)
        actor_note_freedom(&scene->actors[rank], FREE_BY_CALLBACK);
}

static const struct wait *wait_of_thread(const struct actor *actor, pid_t tid)
{
    FOR_EACH (const struct wait, wait, actor->waits)
        if (wait->thread->tid == tid)
            return wait;
    return NULL;
}

static void add_posted(struct scene *scene, int rank, const struct record_operation *receive)
{
    struct need need = need_of(scene, rank, receive);
    if (need.kind == NEED_MESSAGE && need.outlook != UNDER_WAY)
        scene_add_posted(scene, &need);
}

void needs_from_record(struct scene *scene, int i)
{
    const struct rank *rank = snapshot_rank(scene->snapshot, i);
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS]) {
        const struct wait *wait = wait_of_thread(&scene->actors[i], operation->waiter);
        if (wait)
            add_operation(scene, i, wait, operation);
        else if (operation->kind == OPERATION_RECEIVE && !is_over(rank, operation))
            add_posted(scene, i, operation);
    }
    FOR_EACH (const struct wait, wait, scene->actors[i].waits) {
        enum call_kind kind = call_kind_of(wait->call);
        if (kind != CALL_INIT && kind != CALL_END_SESSION)
            continue;
        struct need need = kind == CALL_INIT ? scene_start_need(scene, i)
                                             : (struct need){ NEED_LOCAL, BLOCKED_SOFT, .rank = i };
        g_array_append_val(wait->needs, need);
    }
}
