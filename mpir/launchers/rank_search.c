#include "mpir/launchers/rank_search.h"

#include "common/foreach.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/uses_mpi.h"

/* The table is allocated from the size in a process's environment, which is untrusted. */
#define MAX_WORLD_SIZE (1 << 24)

/* The daemon of the first rank that was found of a world. */
struct world_daemon {
    struct world *world; /* NULL for a daemon that has no ranks */
    struct proc *daemon;
    int local_size;
};

struct rank_search {
    const struct launcher *launcher;
    struct proc *top;
    GPtrArray *worlds;
    GArray *world_daemons; /* one for each world */
    GPtrArray *daemons; /* those that have been searched */
    bool has_unidentified; /* a process whose rank is unknown may be a rank */
    bool has_hidden; /* a rank has a process that we cannot inspect, or cannot tie to this job */
};

struct job_rank job_rank_of_proc(struct proc *proc, int world_rank, bool has_mpi)
{
    return (struct job_rank){
        .presence = RANK_PRESENT,
        .id = { .world_rank = world_rank,
                .parent = -1,
                .pid = proc->pid,
                .host = g_intern_string(g_get_host_name()),
                .executable = g_intern_string(proc->executable),
                .has_mpi = has_mpi },
        .start_ticks = proc->start_ticks,
    };
}

static bool read_rank_env(const struct rank_search *search, struct proc *daemon, struct proc *proc,
                          struct rank_env *ret)
{
    return search->launcher->read_rank_env(daemon, proc, ret) && ret->world.size <= MAX_WORLD_SIZE &&
           ret->rank < (ret->world.size < 0 ? MAX_WORLD_SIZE : ret->world.size);
}

/* A wrapper script has the rank's environment too. The rank is the topmost process that uses MPI among `top`
 * and those descendants that have the same rank in their environment. */
static struct job_rank find_rank(const struct rank_search *search, struct proc *daemon, struct proc *top,
                                 const struct rank_env *env)
{
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_ptr_array_add(family, top);
    bool denied = false;
    for (guint i = 0; i < family->len; i++) {
        struct proc *member = family->pdata[i];
        if (launcher_of(member, NULL))
            continue;
        if (proc_maps_mpi(member))
            return job_rank_of_proc(member, env->rank, true);
        FOR_EACH_PTR (struct proc, child, proc_children(member)) {
            struct rank_env inherited;
            denied |= child->denied;
            if (read_rank_env(search, daemon, child, &inherited) &&
                world_id_matches(&inherited.world, &env->world) && inherited.rank == env->rank)
                g_ptr_array_add(family, child);
        }
    }
    FOR_EACH_PTR (struct proc, member, family)
        if (proc_embeds_mpi(member))
            return job_rank_of_proc(member, env->rank, true);
    if (denied)
        return (struct job_rank){ .presence = RANK_UNREAD, .id.world_rank = env->rank };
    return job_rank_of_proc(top, env->rank, false);
}

/* During the search, RANK_GONE_OR_LATE marks the ranks that have not been found yet. */
static struct job_rank *rank_at(struct world *world, int rank)
{
    world_grow(world, rank + 1, RANK_GONE_OR_LATE);
    return &g_array_index(world->ranks, struct job_rank, rank);
}

/* Unnamed worlds differ only in their age: a rank number that occurs again begins the next world. */
static struct world *world_for(struct rank_search *search, struct proc *daemon, const struct rank_env *env)
{
    struct world *last = NULL;
    for (guint i = search->worlds->len; !last && i-- > 0;)
        if (world_id_matches(&((struct world *)search->worlds->pdata[i])->id, &env->world))
            last = search->worlds->pdata[i];
    if (last && rank_at(last, env->rank)->presence == RANK_GONE_OR_LATE)
        return last;
    struct world_id id = env->world;
    id.duplicate_index = worlds_count_matches(search->worlds, &id);
    struct world *world = worlds_add(search->worlds, id);
    world->is_countable = env->world.size > 0 && (!env->world.spawned || env->local_size > 0);
    world_grow(world, env->world.size, RANK_GONE_OR_LATE);
    g_array_append_vals(search->world_daemons, &(struct world_daemon){ world, daemon, env->local_size }, 1);
    return world;
}

static bool is_daemon(const struct rank_search *search, struct proc *proc)
{
    return launcher_roles(search->launcher, proc) == ROLE_DAEMON;
}

static void search_daemon(struct rank_search *search, struct proc *daemon)
{
    if (g_ptr_array_find(search->daemons, daemon, NULL))
        return;
    g_ptr_array_add(search->daemons, daemon);
    FOR_EACH_PTR (struct proc, child, proc_children(daemon)) {
        struct rank_env env;
        unsigned roles;
        if (is_daemon(search, child)) {
            search_daemon(search, child);
        } else if (launcher_of(child, &roles) && roles == ROLE_DAEMON) {
            continue; /* another launcher uses this one only to start its daemons */
        } else if (proc_is_fork(child)) {
            /* Before its exec, a child still has the daemon's environment. */
            search->has_unidentified = true;
        } else if (!read_rank_env(search, daemon, child, &env)) {
            /* A shell that starts a daemon on another node is not a rank. */
            search->has_unidentified |= !job_key_of_daemon(search->launcher, child);
        } else {
            struct job_rank rank = find_rank(search, daemon, child, &env);
            *rank_at(world_for(search, daemon, &env), env.rank) = rank;
            search->has_hidden |= rank.presence == RANK_UNREAD;
        }
    }
}

static void search_descendants(struct rank_search *search, struct proc *ancestor)
{
    FOR_EACH_PTR (struct proc, child, proc_children(ancestor)) {
        if (is_daemon(search, child))
            search_daemon(search, child);
        else if (!launcher_of(child, NULL))
            search_descendants(search, child);
    }
}

static void search_machine(struct rank_search *search)
{
    g_autoptr(GPtrArray) all = proc_all(search->top->table);
    FOR_EACH_PTR (struct proc, proc, all)
        if (is_daemon(search, proc) && search->launcher->is_daemon_of(proc, search->top))
            search_daemon(search, proc);
}

static bool starts_daemons_indirectly(const struct rank_search *search)
{
    FOR_EACH_PTR (struct proc, child, proc_children(search->top))
        if (!is_daemon(search, child) && job_key_of_daemon(search->launcher, child))
            return true;
    return false;
}

/* Daemons that ssh or a scheduler started descend from no process of the job. */
static void search_by_key(struct rank_search *search, const char *key)
{
    if (search->launcher->roles(search->top) & ROLE_LAUNCHER && search->worlds->len > 0 &&
        !starts_daemons_indirectly(search))
        return;
    g_autoptr(GPtrArray) all = proc_all(search->top->table);
    FOR_EACH_PTR (struct proc, proc, all)
        if (job_key_matches_daemon(key, proc))
            search_daemon(search, proc);
}

/* A daemon reads each rank's standard error from a pipe, which ties an orphan to its job. */
static bool writes_to(struct proc *proc, struct proc *daemon)
{
    g_autofree char *errors = proc_descriptor(proc, 2);
    g_autofree char *own_output = proc_descriptor(daemon, 1), *own_errors = proc_descriptor(daemon, 2);
    if (!errors || !g_str_has_prefix(errors, "pipe:") || !g_strcmp0(errors, own_output) ||
        !g_strcmp0(errors, own_errors))
        return false;
    g_autofree char *other_end = proc_find_descriptor(daemon, errors);
    return other_end;
}

static void examine_orphan(struct rank_search *search, const struct world_daemon *owner, struct proc *orphan)
{
    struct rank_env env;
    if (orphan->start_ticks < owner->daemon->start_ticks || launcher_of(orphan, NULL))
        return;
    if (!read_rank_env(search, owner->daemon, orphan, &env)) {
        search->has_unidentified |=
            orphan->denied ? orphan->uid == search->top->uid : writes_to(orphan, owner->daemon);
        return;
    }
    if (!owner->world || !world_id_matches(&env.world, &owner->world->id)) {
        search->has_hidden |= writes_to(orphan, owner->daemon);
        return;
    }
    struct job_rank *rank = rank_at(owner->world, env.rank);
    if (rank->presence == RANK_PRESENT)
        return;
    struct job_rank found = find_rank(search, owner->daemon, orphan, &env);
    if (found.id.has_mpi && writes_to(orphan, owner->daemon))
        *rank = found;
    else
        rank->presence = RANK_UNREAD;
    search->has_hidden |= rank->presence == RANK_UNREAD;
}

/* A rank whose wrapper has exited is now the child of one of the daemon's ancestors. */
static void search_orphans(struct rank_search *search, const struct world_daemon *owner)
{
    struct proc *below = owner->daemon;
    for (struct proc *ancestor; (ancestor = proc_parent(below)); below = ancestor)
        FOR_EACH_PTR (struct proc, child, proc_children(ancestor))
            if (child != below)
                examine_orphan(search, owner, child);
}

static bool has_missing_rank(const struct world *world)
{
    FOR_EACH (const struct job_rank, rank, world->ranks)
        if (rank->presence == RANK_GONE_OR_LATE)
            return true;
    return false;
}

/* A missing rank counts as gone only if the whole world is on this node and no other process may be it. */
static void classify_missing_ranks(struct rank_search *search, const struct world_daemon *owner)
{
    if (!has_missing_rank(owner->world))
        return;
    search_orphans(search, owner);
    bool certain =
        !search->has_unidentified && owner->local_size > 0 && owner->local_size == owner->world->id.size;
    FOR_EACH (struct job_rank, rank, owner->world->ranks) {
        if (rank->presence == RANK_GONE_OR_LATE && certain)
            rank->id.host = g_intern_string(g_get_host_name());
        else if (rank->presence == RANK_GONE_OR_LATE)
            rank->presence = RANK_UNREAD;
    }
}

/* The caller frees the search's three arrays. */
static struct rank_search search_job(struct job_root root, const char *key)
{
    struct rank_search search = { root.launcher, root.proc, worlds_new(),
                                  g_array_new(FALSE, FALSE, sizeof(struct world_daemon)),
                                  .daemons = g_ptr_array_new() };
    if (root.launcher->roles(root.proc) & ROLE_DAEMON)
        search_daemon(&search, root.proc);
    else if (root.launcher->is_daemon_of)
        search_machine(&search);
    else
        search_descendants(&search, root.proc);
    if (key)
        search_by_key(&search, key);
    return search;
}

GPtrArray *rank_search_daemons(struct job_root root, const char *key)
{
    struct rank_search search = search_job(root, key);
    g_ptr_array_unref(search.worlds);
    g_array_unref(search.world_daemons);
    return search.daemons;
}

GPtrArray *rank_search(struct job_root root, const char *key, bool *ret_is_exhaustive)
{
    struct rank_search search = search_job(root, key);
    g_autoptr(GPtrArray) daemons = search.daemons;
    g_autoptr(GArray) world_daemons = search.world_daemons;
    FOR_EACH (const struct world_daemon, owner, world_daemons)
        classify_missing_ranks(&search, owner);
    /* The only rank of a node may be an orphan. */
    for (guint i = 0; ret_is_exhaustive && i < daemons->len && search.worlds->len == 0; i++)
        search_orphans(&search, &(struct world_daemon){ .daemon = daemons->pdata[i] });
    if (ret_is_exhaustive)
        *ret_is_exhaustive = !search.has_unidentified && !search.has_hidden;
    return search.worlds;
}
