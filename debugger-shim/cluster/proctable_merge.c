#include "cluster/proctable_merge.h"

#include "cluster/agent_requests.h"
#include "common/error.h"
#include "common/hash3.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

#include <string.h>

/* One world, over all nodes. */
struct merged_world {
    struct world world; /* first, for worlds_find_parent(). Its `ranks` are NULL unless a node has it now */
    const char *key; /* world_id_key() */
    GPtrArray *homes; /* by rank: the member on which it was last seen */

    /* Of the call in progress. */
    const struct member *holder; /* one that has it */
    bool is_shared; /* with another */
    bool is_confused; /* its id stands for several worlds, whose ranks cannot be told apart across nodes */
};

struct proctable_merger {
    const char *first_world_name;
    GHashTable *worlds; /* by id and twin */
    GPtrArray *listed; /* the worlds of the last call, in the table's order */
    GVariant *world_table;
};

bool member_accept_reply(struct member *member, GBytes *answer, const char **ret_machine,
                         const char **ret_name)
{
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(REPLY_TYPE), answer, FALSE));
    g_autoptr(GVariant) encoded = NULL, result = NULL;
    const char *machine, *name;
    g_variant_get(whole, "(&s^&ay@" LOCAL_JOB_TYPE "v)", &machine, &name, &encoded, &result);
    struct node_reply *reply = *machine ? node_reply_decode(encoded) : NULL;
    if (!reply)
        return false;
    member_clear(member);
    member->reply = reply;
    member->result = g_steal_pointer(&result);
    *ret_machine = g_intern_string(machine);
    *ret_name = g_intern_string(name);
    return true;
}

void member_clear(struct member *member)
{
    g_clear_pointer(&member->reply, node_reply_free);
    g_clear_pointer(&member->result, g_variant_unref);
}

static void free_world(void *data)
{
    struct merged_world *world = data;
    g_ptr_array_unref(world->homes);
    g_free(world);
}

struct proctable_merger *proctable_merger_new(const char *first_world_name)
{
    struct proctable_merger *merger = g_new(struct proctable_merger, 1);
    *merger = (struct proctable_merger){ first_world_name, hash3_new(free_world), g_ptr_array_new(), NULL };
    return merger;
}

void proctable_merger_free(struct proctable_merger *merger)
{
    g_hash_table_unref(merger->worlds);
    g_ptr_array_unref(merger->listed);
    g_clear_pointer(&merger->world_table, g_variant_unref);
    g_free(merger);
}

GVariant *proctable_merger_world_table(const struct proctable_merger *merger)
{
    return merger->world_table;
}

static struct merged_world *known_world(const struct proctable_merger *merger, const char *id,
                                        int duplicate_index)
{
    return hash3_get(merger->worlds, (uintptr_t)id, duplicate_index, 0);
}

static void grow_world(struct merged_world *merged, int size)
{
    world_grow(&merged->world, size, RANK_UNREAD);
    g_ptr_array_set_size(merged->homes, MAX((int)merged->homes->len, size));
}

static struct merged_world *open_world(struct proctable_merger *merger, const struct world *told,
                                       const struct member *member)
{
    const char *key = world_id_key(&told->id);
    struct merged_world *merged = known_world(merger, key, told->id.duplicate_index);
    if (!merged) {
        merged = g_new(struct merged_world, 1);
        *merged =
            (struct merged_world){ { told->id, told->is_countable, NULL }, key, .homes = g_ptr_array_new() };
        hash3_set(merger->worlds, (uintptr_t)key, told->id.duplicate_index, 0, merged);
    }
    if (!merged->world.ranks) {
        merged->world.ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
        merged->holder = member;
        merged->is_shared = merged->is_confused = false;
        grow_world(merged, MAX(merged->world.id.size, 1));
        g_ptr_array_add(merger->listed, merged);
    }
    merged->is_shared |= merged->holder != member;
    return merged;
}

/* A silent member's account is an earlier one. It keeps the table's shape, and says nothing of now. */
static void seat_world(struct proctable_merger *merger, const struct world *told, const struct member *member,
                       bool is_here)
{
    struct merged_world *merged = open_world(merger, told, member);
    FOR_EACH (const struct job_rank, rank, told->ranks) {
        grow_world(merged, rank->id.world_rank + 1);
        struct job_rank *entry = &g_array_index(merged->world.ranks, struct job_rank, rank->id.world_rank);
        merged->is_confused |= entry->id.host != NULL;
        merged->homes->pdata[rank->id.world_rank] = (void *)member;
        if (!member->unreachable_reason)
            *entry = (struct job_rank){ is_here ? RANK_PRESENT : RANK_ELSEWHERE, .id = rank->id };
        entry->id.host = member->name;
    }
}

static bool is_confused(const struct proctable_merger *merger, const struct merged_world *world)
{
    const struct merged_world *first = known_world(merger, world->key, 0),
                              *second = known_world(merger, world->key, 1);
    return world->is_confused || (first && first->is_shared && second && second->world.ranks);
}

static bool is_sure(const struct member *member)
{
    return !member->unreachable_reason && member->reply && member->reply->is_exhaustive;
}

/* Whether every machine on which the job has a process has told us of all that it has. */
static bool has_heard_all(const GPtrArray *members)
{
    int expected = 0, heard = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!is_sure(member))
            return false;
        expected = MAX(expected, member->reply->node_count);
        heard += member->is_expected && member->reply->in_node_count;
    }
    return expected > 0 && heard >= expected;
}

static void explain_vacancies(struct merged_world *world, bool has_heard_all)
{
    FOR_EACH (struct job_rank, rank, world->world.ranks) {
        if (rank->presence != RANK_UNREAD)
            continue;
        const struct member *home = world->homes->pdata[rank->id.world_rank];
        rank->id.host = home ? home->name : NULL;
        if (world->world.is_countable && (home ? is_sure(home) : has_heard_all))
            rank->presence = RANK_GONE_OR_LATE;
    }
}

static int compare_worlds(const void *left, const void *right)
{
    const struct merged_world *a = *(struct merged_world *const *)left,
                              *b = *(struct merged_world *const *)right;
    return strverscmp(a->key, b->key) ?: a->world.id.duplicate_index - b->world.id.duplicate_index;
}

/* Under a persistent launcher it cannot be told who spawned whom, so each world stands alone. */
static bool drop_other_jobs(struct proctable_merger *merger, GPtrArray *worlds, GError **error)
{
    int launched = 0;
    struct merged_world *chosen = NULL;
    for (guint i = 0; i < worlds->len; i++) {
        struct merged_world *world = worlds->pdata[i];
        launched += !world->world.id.spawned;
        if (!world->world.id.spawned &&
            (!merger->first_world_name || merger->first_world_name == world->world.id.name))
            chosen = world;
    }
    if (launched > 1 && !merger->first_world_name) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "the launcher runs %d MPI jobs; name one by the pid of a rank, on that rank's node",
                    launched);
        return false;
    }
    if (launched > (chosen ? 1 : 0)) {
        g_ptr_array_set_size(worlds, 0);
        if (chosen)
            g_ptr_array_add(worlds, chosen);
    }
    if (chosen)
        merger->first_world_name = chosen->world.id.name;
    return true;
}

static void fill_table(struct proctable_merger *merger, const GPtrArray *worlds, bool has_heard_all,
                       struct job *job)
{
    GVariantBuilder world_table;
    g_variant_builder_init(&world_table, G_VARIANT_TYPE(WORLD_TABLE_TYPE));
    g_array_set_size(job->ranks, 0);
    const struct world_id first =
        worlds->len ? ((struct merged_world *)worlds->pdata[0])->world.id : (struct world_id){ 0 };
    job->size_known = !first.spawned && first.size > 0;
    int first_number = first.spawned;
    for (guint i = 0; i < worlds->len && job->ranks->len <= SNAPSHOT_MAX_RANKS; i++) {
        struct merged_world *world = worlds->pdata[i];
        int number = first_number + (int)i;
        bool is_left_empty = is_confused(merger, world);
        explain_vacancies(world, has_heard_all);
        if (is_left_empty)
            FOR_EACH (struct job_rank, rank, world->world.ranks)
                *rank = (struct job_rank){ RANK_UNREAD, .id.world_rank = rank->id.world_rank };
        job_add_world(job, &world->world, number, worlds_find_parent(worlds, i));
        g_variant_builder_add(&world_table, "(^ayiii)", is_left_empty ? "" : world->key,
                              world->world.id.duplicate_index, number, world->world.ranks->len);
    }
    g_clear_pointer(&merger->world_table, g_variant_unref);
    merger->world_table = g_variant_ref_sink(g_variant_builder_end(&world_table));
}

bool proctable_merge(struct proctable_merger *merger, const GPtrArray *members, const struct member *here,
                     struct job *job, GError **error)
{
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!member->reply)
            continue;
        job->has_recorder |= member->reply->has_recorder;
        FOR_EACH_PTR (const struct world, told, member->reply->worlds)
            seat_world(merger, told, member, member == here);
    }
    g_autoptr(GPtrArray) worlds = g_ptr_array_copy(merger->listed, NULL, NULL);
    g_ptr_array_sort(worlds, compare_worlds);
    bool is_one_job = drop_other_jobs(merger, worlds, error);
    if (is_one_job)
        fill_table(merger, worlds, has_heard_all(members), job);
    for (guint i = 0; i < merger->listed->len; i++)
        g_clear_pointer(&((struct merged_world *)merger->listed->pdata[i])->world.ranks, g_array_unref);
    g_ptr_array_set_size(merger->listed, 0);
    return is_one_job;
}

static void mark_silence(struct snapshot *snapshot, const GPtrArray *members, const struct job *job)
{
    g_autoptr(GHashTable) silent = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!member->unreachable_reason)
            continue;
        snapshot_add_unreachable_node(snapshot, member->name, member->unreachable_reason);
        g_hash_table_add(silent, (void *)member->name);
    }
    const char *unfound =
        g_intern_static_string(g_hash_table_size(silent) ? "not found on the nodes that answered"
                                                         : "not found on any node that the job led to");
    const char *unanswered = g_intern_static_string("on a node that did not answer");
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        rank->id.host = listed->id.host;
        rank->id.parent = listed->id.parent;
        bool is_silent = g_hash_table_contains(silent, listed->id.host);
        if (rank->presence != RANK_UNREAD || !(is_silent || listed->presence == RANK_UNREAD))
            continue;
        rank->unread_reason = is_silent ? unanswered : unfound;
        rank_queues_clear(&rank->queues);
        rank_queues_set_unknown(&rank->queues, rank->unread_reason);
    }
}

struct snapshot *snapshot_merge_unread(const GPtrArray *members, const struct job *job)
{
    struct snapshot *snapshot = collect_proctable(job);
    mark_silence(snapshot, members, job);
    return snapshot;
}

struct snapshot *snapshot_merge_parts(const GPtrArray *members, const struct job *job)
{
    struct snapshot *snapshot = collect_proctable(job);
    for (guint i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        g_autoptr(GVariant) result = g_steal_pointer(&member->result);
        if (member->unreachable_reason || !result || !g_variant_is_of_type(result, G_VARIANT_TYPE_BYTESTRING))
            continue;
        g_autoptr(GBytes) part = g_variant_get_data_as_bytes(result);
        g_autoptr(GError) error = NULL;
        if (!wire_merge(snapshot, part, &error))
            member->unreachable_reason = g_intern_string(error->message);
    }
    mark_silence(snapshot, members, job);
    return snapshot;
}
