#include "diagnose/wait_state.h"

#include "common/hash3.h"
#include "diagnose/collective_proof.h"
#include "diagnose/collectives.h"
#include "diagnose/deps_from_stack.h"
#include "diagnose/deps_recorded.h"
#include "diagnose/locks.h"
#include "diagnose/threads.h"

rankset *scene_set(struct scene *scene, enum set_purpose purpose, uint64_t key, int64_t subkey,
                   bool *is_new_ret)
{
    rankset *set = hash3_get(scene->sets, key, subkey, purpose);
    *is_new_ret = !set;
    if (!set) {
        set = rankset_new();
        hash3_set(scene->sets, key, subkey, purpose, set);
    }
    return set;
}

const rankset *scene_one(struct scene *scene, int rank)
{
    struct actor *actor = &scene->actors[rank];
    if (!actor->alone)
        rankset_add(actor->alone = rankset_new(), rank);
    return actor->alone;
}

const rankset *scene_world(struct scene *scene, int rank)
{
    int world = snapshot_rank(scene->snapshot, rank)->world;
    bool is_new;
    rankset *set = scene_set(scene, SET_WORLD, world, 0, &is_new);
    for (int other = 0; is_new && other < scene->size; other++)
        if (snapshot_rank(scene->snapshot, other)->world == world)
            rankset_add(set, other);
    return set;
}

const rankset *scene_everyone(struct scene *scene)
{
    bool is_new;
    rankset *set = scene_set(scene, SET_EVERYONE, 0, 0, &is_new);
    if (is_new)
        rankset_add_range(set, (struct rank_range){ 0, scene->size - 1 });
    return set;
}

struct need scene_start_need(struct scene *scene, int rank)
{
    const rankset *world = scene_world(scene, rank);
    bool is_new;
    rankset *late = scene_set(scene, SET_LATE, (uintptr_t)world, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (other, world)
            if (!rank_is_recorded(snapshot_rank(scene->snapshot, other)) &&
                scene->actors[other].waits->len == 0)
                rankset_add(late, other);
    if (late->len == 0)
        return (struct need){ NEED_START, UNDER_WAY, .rank = rank };
    return (struct need){ NEED_START, BLOCKED_SOFT, rank, .awaited = late };
}

bool scene_is_only_posted(const struct scene *scene, const struct need *need)
{
    const GArray *posted = scene->actors[need->rank].posted;
    return posted && ((uintptr_t)need - (uintptr_t)posted->data) / sizeof *need < posted->len;
}

void scene_add_posted(struct scene *scene, const struct need *receive)
{
    struct actor *actor = &scene->actors[receive->rank];
    actor->posted =
        g_array_append_vals(actor->posted ?: g_array_new(FALSE, FALSE, sizeof *receive), receive, 1);
}

static void clear_wait(void *wait)
{
    g_array_unref(((struct wait *)wait)->needs);
}

struct wait *scene_add_wait(struct scene *scene, int rank, struct wait wait)
{
    GArray *waits = scene->actors[rank].waits;
    wait.needs = g_array_new(FALSE, FALSE, sizeof(struct need));
    g_array_append_val(waits, wait);
    return &g_array_index(waits, struct wait, waits->len - 1);
}

/* Those of the ranks that cannot drive a transfer on. NULL for none. */
static const rankset *idle_among(struct scene *scene, const rankset *ranks)
{
    bool is_new;
    rankset *idle = scene_set(scene, SET_IDLE, (uintptr_t)ranks, 0, &is_new);
    if (is_new)
        FOR_EACH_RANK (rank, ranks)
            if (scene->actors[rank].activity != WAITING ||
                rank_is_stopped(snapshot_rank(scene->snapshot, rank)))
                rankset_add(idle, rank);
    return idle->len ? idle : NULL;
}

static bool is_likely_over(const struct need *need)
{
    return need->kind == NEED_RECEIVE && need->outlook == BLOCKED_SOFT && need->bytes <= SURELY_EAGER_BYTES;
}

/* A call may cover requests that are over already. Only what best explains the wait keeps its blame. */
static void focus_blame(struct scene *scene, const struct wait *wait)
{
    bool some_under_way = false, some_blocked = false, some_truly_blocked = false;
    FOR_EACH (const struct need, need, wait->needs) {
        some_under_way |= need->outlook == UNDER_WAY;
        some_blocked |= need->outlook != UNDER_WAY;
        some_truly_blocked |= need->outlook >= BLOCKED_SOFT && !is_likely_over(need);
    }
    bool moves = wait->mode == WAITS_FOR_ANY ? some_under_way : !some_blocked;
    FOR_EACH (struct need, need, wait->needs) {
        if (need->outlook == UNDER_WAY)
            need->awaited = moves && need->awaited ? idle_among(scene, need->awaited) : NULL;
        else if (moves || (some_truly_blocked && is_likely_over(need)))
            need->awaited = NULL;
    }
}

static void add_actor(struct scene *scene, int rank)
{
    struct actor *actor = &scene->actors[rank];
    actor->waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    g_array_set_clear_func(actor->waits, clear_wait);
    threads_survey(scene, rank);
}

static void add_to_outbox(struct actor *sender, struct envelope *envelope)
{
    sender->outbox = sender->outbox ?: g_ptr_array_new();
    g_ptr_array_add(sender->outbox, envelope);
}

struct scene *scene_new(const struct snapshot *snapshot)
{
    struct scene *scene = g_new(struct scene, 1);
    *scene = (struct scene){ snapshot, snapshot_size(snapshot), g_new0(struct actor, snapshot_size(snapshot)),
                             .index = job_index_new(snapshot) };
    scene->mail = mail_new(snapshot, scene->index);
    scene->matching = matching_new(snapshot, scene->index, scene->mail);
    scene->sets = hash3_new((GDestroyNotify)g_array_unref);
    scene->gatherings = hash3_new((GDestroyNotify)gathering_free);
    scene->locks = locks_index(snapshot);
    scene->kept_comms = infer_kept_comms(snapshot);
    scene->internal_rendezvous = collective_index_rendezvous(snapshot);
    for (int rank = 0; rank < scene->size; rank++)
        add_actor(scene, rank);
    for (int rank = 0; rank < scene->size; rank++)
        FOR_EACH (struct envelope, envelope, mail_inbox(scene->mail, rank))
            if (envelope_unmatched(envelope) > 0 && !envelope->contested)
                add_to_outbox(&scene->actors[envelope->from], envelope);
    for (int rank = 0; rank < scene->size; rank++) {
        if (rank_is_recorded(snapshot_rank(snapshot, rank)))
            needs_from_record(scene, rank);
        else
            needs_from_queues(scene, rank);
    }
    infer_gatherings(scene);
    for (int rank = 0; rank < scene->size; rank++)
        FOR_EACH (const struct wait, wait, scene->actors[rank].waits)
            focus_blame(scene, wait);
    return scene;
}

void scene_free(struct scene *scene)
{
    for (int rank = 0; rank < scene->size; rank++) {
        g_array_unref(scene->actors[rank].waits);
        g_clear_pointer(&scene->actors[rank].posted, g_array_unref);
        g_clear_pointer(&scene->actors[rank].outbox, g_ptr_array_unref);
        g_clear_pointer(&scene->actors[rank].alone, g_array_unref);
    }
    g_free(scene->actors);
    g_hash_table_unref(scene->internal_rendezvous);
    g_hash_table_unref(scene->kept_comms);
    g_hash_table_unref(scene->locks);
    g_hash_table_unref(scene->gatherings);
    g_hash_table_unref(scene->sets);
    matching_free(scene->matching);
    mail_free(scene->mail);
    job_index_free(scene->index);
    g_free(scene);
}
