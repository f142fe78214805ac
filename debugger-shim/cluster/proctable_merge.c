#include "cluster/proctable_merge.h"

#include "cluster/agent_requests.h"
#include "common/error.h"
#include "common/hash3.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

#include <string.h>

/* One world, over all nodes. */
struct roll_world {
    const char *id;
    int twin;
    struct seat seat;
    bool is_countable;
    GPtrArray *homes; /* by rank: the member on which it was last seen */

    /* Of the call in progress. */
    GArray *ranks; /* of struct job_rank; NULL when no node has the world */
    const struct member *holder; /* one that has it */
    bool is_shared; /* with another */
    bool is_confused; /* its id stands for several worlds, whose ranks cannot be told apart across nodes */
};

struct roll {
    const char *first_world;
    GHashTable *worlds; /* by id and twin */
    GPtrArray *listed; /* the worlds of the last call, in the table's order */
    GVariant *layout;
};

bool member_hear(struct member *member, GBytes *answer, const char **ret_machine, const char **ret_name)
{
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ANSWER_FORM), answer, FALSE));
    g_autoptr(GVariant) encoded = NULL, result = NULL;
    const char *machine, *name;
    g_variant_get(whole, "(&s^&ay@" ACCOUNT_FORM "v)", &machine, &name, &encoded, &result);
    struct account *account = *machine ? account_decode(encoded) : NULL;
    if (!account)
        return false;
    member_clear(member);
    member->account = account;
    member->result = g_steal_pointer(&result);
    *ret_machine = g_intern_string(machine);
    *ret_name = g_intern_string(name);
    return true;
}

void member_clear(struct member *member)
{
    g_clear_pointer(&member->account, account_free);
    g_clear_pointer(&member->result, g_variant_unref);
}

static void free_world(void *data)
{
    struct roll_world *world = data;
    g_ptr_array_unref(world->homes);
    g_free(world);
}

struct roll *roll_new(const char *first_world)
{
    struct roll *roll = g_new(struct roll, 1);
    *roll = (struct roll){ first_world, hash3_new(free_world), g_ptr_array_new(), NULL };
    return roll;
}

void roll_free(struct roll *roll)
{
    g_hash_table_unref(roll->worlds);
    g_ptr_array_unref(roll->listed);
    g_clear_pointer(&roll->layout, g_variant_unref);
    g_free(roll);
}

GVariant *roll_layout(const struct roll *roll)
{
    return roll->layout;
}

static struct roll_world *known_world(const struct roll *roll, const char *id, int twin)
{
    return hash3_get(roll->worlds, (uintptr_t)id, twin, 0);
}

static void grow_world(struct roll_world *world, int size)
{
    while ((int)world->ranks->len < size)
        g_array_append_vals(world->ranks,
                            &(struct job_rank){ RANK_UNSEEN, .world_rank = (int)world->ranks->len }, 1);
    g_ptr_array_set_size(world->homes, MAX((int)world->homes->len, size));
}

static struct roll_world *open_world(struct roll *roll, const struct account_world *told,
                                     const struct member *member)
{
    struct roll_world *world = known_world(roll, told->id, told->twin);
    if (!world) {
        world = g_new(struct roll_world, 1);
        *world = (struct roll_world){ told->id, told->twin, told->seat, told->is_countable,
                                      .homes = g_ptr_array_new() };
        hash3_set(roll->worlds, (uintptr_t)told->id, told->twin, 0, world);
    }
    if (!world->ranks) {
        world->ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
        world->holder = member;
        world->is_shared = world->is_confused = false;
        grow_world(world, MAX(world->seat.size, 1));
        g_ptr_array_add(roll->listed, world);
    }
    world->is_shared |= world->holder != member;
    return world;
}

/* A silent member's account is an earlier one. It keeps the table's shape, and says nothing of now. */
static void seat_world(struct roll *roll, const struct account_world *told, const struct member *member,
                       bool is_here)
{
    struct roll_world *world = open_world(roll, told, member);
    for (const struct account_rank *rank = told->ranks; rank < told->ranks + told->rank_count; rank++) {
        grow_world(world, rank->world_rank + 1);
        struct job_rank *seat = &g_array_index(world->ranks, struct job_rank, rank->world_rank);
        world->is_confused |= seat->host != NULL;
        world->homes->pdata[rank->world_rank] = (void *)member;
        seat->host = member->name;
        if (member->silence)
            continue;
        seat->presence = is_here ? RANK_HERE : RANK_ELSEWHERE;
        seat->pid = rank->pid;
        seat->has_mpi = rank->has_mpi;
        seat->executable = member->account->executables->pdata[rank->executable];
    }
}

static bool is_confused(const struct roll *roll, const struct roll_world *world)
{
    const struct roll_world *first = known_world(roll, world->id, 0),
                            *second = known_world(roll, world->id, 1);
    return world->is_confused || (first && first->is_shared && second && second->ranks);
}

static bool is_sure(const struct member *member)
{
    return !member->silence && member->account && member->account->is_thorough;
}

/* Whether every machine on which the job has a process has told us of all that it has. */
static bool has_heard_all(const GPtrArray *members)
{
    int expected = 0, heard = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!is_sure(member))
            return false;
        expected = MAX(expected, member->account->node_count);
        heard += member->is_expected && member->account->is_counted;
    }
    return expected > 0 && heard >= expected;
}

static void explain_vacancies(struct roll_world *world, bool has_heard_all)
{
    FOR_EACH (struct job_rank, rank, world->ranks) {
        if (rank->presence != RANK_UNSEEN)
            continue;
        const struct member *home = world->homes->pdata[rank->world_rank];
        rank->host = home ? home->name : NULL;
        if (world->is_countable && (home ? is_sure(home) : has_heard_all))
            rank->presence = RANK_ABSENT;
    }
}

static int compare_worlds(const void *left, const void *right)
{
    const struct roll_world *a = *(struct roll_world *const *)left, *b = *(struct roll_world *const *)right;
    return strverscmp(a->id, b->id) ?: a->twin - b->twin;
}

/* Under a persistent launcher it cannot be told who spawned whom, so each world stands alone. */
static bool drop_other_jobs(struct roll *roll, GPtrArray *worlds, GError **error)
{
    int launched = 0;
    struct roll_world *chosen = NULL;
    for (guint i = 0; i < worlds->len; i++) {
        struct roll_world *world = worlds->pdata[i];
        launched += !world->seat.spawned;
        if (!world->seat.spawned && (!roll->first_world || roll->first_world == world->seat.world))
            chosen = world;
    }
    if (launched > 1 && !roll->first_world) {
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
        roll->first_world = chosen->seat.world;
    return true;
}

static int parent_index(const GPtrArray *worlds, guint child)
{
    const struct seat *seat = &((struct roll_world *)worlds->pdata[child])->seat;
    int first = 0;
    for (guint i = 0; seat->parent_world && i < child; i++) {
        const struct roll_world *world = worlds->pdata[i];
        if (world->seat.world == seat->parent_world && seat->parent_rank < (int)world->ranks->len)
            return first + seat->parent_rank;
        first += (int)world->ranks->len;
    }
    return -1;
}

static void fill_table(struct roll *roll, const GPtrArray *worlds, bool has_heard_all, struct job *job)
{
    GVariantBuilder layout;
    g_variant_builder_init(&layout, G_VARIANT_TYPE(LAYOUT_FORM));
    g_array_set_size(job->ranks, 0);
    const struct seat first =
        worlds->len ? ((struct roll_world *)worlds->pdata[0])->seat : (struct seat){ 0 };
    job->size_known = !first.spawned && first.size > 0;
    int first_number = first.spawned;
    for (guint i = 0; i < worlds->len && job->ranks->len <= SNAPSHOT_MAX_RANKS; i++) {
        struct roll_world *world = worlds->pdata[i];
        int number = first_number + (int)i, parent = parent_index(worlds, i);
        bool is_left_empty = is_confused(roll, world);
        explain_vacancies(world, has_heard_all);
        FOR_EACH (struct job_rank, rank, world->ranks) {
            if (is_left_empty)
                *rank = (struct job_rank){ RANK_UNSEEN, .world_rank = rank->world_rank };
            rank->world = number;
            rank->parent = parent;
        }
        g_array_append_vals(job->ranks, world->ranks->data, world->ranks->len);
        g_variant_builder_add(&layout, "(^ayiii)", is_left_empty ? "" : world->id, world->twin, number,
                              world->ranks->len);
    }
    g_clear_pointer(&roll->layout, g_variant_unref);
    roll->layout = g_variant_ref_sink(g_variant_builder_end(&layout));
}

bool roll_call(struct roll *roll, const GPtrArray *members, const struct member *here, struct job *job,
               GError **error)
{
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!member->account)
            continue;
        job->prepared |= member->account->prepared;
        FOR_EACH (const struct account_world, told, member->account->worlds)
            seat_world(roll, told, member, member == here);
    }
    g_autoptr(GPtrArray) worlds = g_ptr_array_copy(roll->listed, NULL, NULL);
    g_ptr_array_sort(worlds, compare_worlds);
    bool is_one_job = drop_other_jobs(roll, worlds, error);
    if (is_one_job)
        fill_table(roll, worlds, has_heard_all(members), job);
    for (guint i = 0; i < roll->listed->len; i++)
        g_clear_pointer(&((struct roll_world *)roll->listed->pdata[i])->ranks, g_array_unref);
    g_ptr_array_set_size(roll->listed, 0);
    return is_one_job;
}

static void mark_silence(struct snapshot *snapshot, const GPtrArray *members, const struct job *job)
{
    g_autoptr(GHashTable) silent = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (!member->silence)
            continue;
        snapshot_add_silent_node(snapshot, member->name, member->silence);
        g_hash_table_add(silent, (void *)member->name);
    }
    const char *unfound =
        g_intern_static_string(g_hash_table_size(silent) ? "not found on the nodes that answered"
                                                         : "not found on any node that the job led to");
    const char *unanswered = g_intern_static_string("on a node that did not answer");
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        rank->host = listed->host;
        rank->parent = listed->parent;
        bool is_silent = g_hash_table_contains(silent, listed->host);
        if (rank->presence != UNREAD || !(is_silent || listed->presence == RANK_UNSEEN))
            continue;
        rank->gap = is_silent ? unanswered : unfound;
        rank_queues_clear(&rank->queues);
        rank_queues_fail(&rank->queues, rank->gap);
    }
}

struct snapshot *roll_table(const GPtrArray *members, const struct job *job)
{
    struct snapshot *snapshot = collect_table(job);
    mark_silence(snapshot, members, job);
    return snapshot;
}

struct snapshot *roll_merge(const GPtrArray *members, const struct job *job)
{
    struct snapshot *snapshot = collect_table(job);
    for (guint i = 0; i < members->len; i++) {
        struct member *member = members->pdata[i];
        g_autoptr(GVariant) result = g_steal_pointer(&member->result);
        if (member->silence || !result || !g_variant_is_of_type(result, G_VARIANT_TYPE_BYTESTRING))
            continue;
        g_autoptr(GBytes) part = g_variant_get_data_as_bytes(result);
        g_autoptr(GError) error = NULL;
        if (!wire_merge(snapshot, part, &error))
            member->silence = g_intern_string(error->message);
    }
    mark_silence(snapshot, members, job);
    return snapshot;
}
