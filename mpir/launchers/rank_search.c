#include "mpir/launchers/rank_search.h"

#include "mpir/launchers/job_key.h"
#include "mpir/launchers/uses_mpi.h"

/* An environment is untrusted, and the table is allocated from what it says. */
#define MAX_WORLD_SIZE (1 << 24)

struct rank_search {
    const struct launcher *launcher;
    struct proc *top;
    GPtrArray *worlds;
    bool has_unidentified; /* some process that we could not seat may be a rank */
    bool has_hidden; /* some seat is taken by a process that we cannot follow */
    GPtrArray *daemons; /* that were searched */
};

static void world_free(void *data)
{
    struct world *world = data;
    g_array_unref(world->ranks);
    g_free(world);
}

struct job_rank job_rank_of_proc(struct proc *proc, int world_rank, bool has_mpi)
{
    return (struct job_rank){
        .presence = RANK_PRESENT,
        .id.world_rank = world_rank,
        .id.parent = -1,
        .id.pid = proc->pid,
        .start_ticks = proc->start_ticks,
        .id.has_mpi = has_mpi,
        .id.host = g_intern_string(g_get_host_name()),
        .id.executable = g_intern_string(proc->executable),
    };
}

static bool read_rank_env(const struct rank_search *search, struct proc *daemon, struct proc *proc,
                          struct rank_env *ret)
{
    return search->launcher->read_rank_env(daemon, proc, ret) && ret->size <= MAX_WORLD_SIZE &&
           ret->rank < (ret->size < 0 ? MAX_WORLD_SIZE : ret->size);
}

bool seats_share_world(const struct rank_env *a, const struct rank_env *b)
{
    return a->world == b->world && a->spawned == b->spawned && a->size == b->size;
}

/* The topmost process that uses MPI among `top` and those below it that share its seat. */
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
        const GPtrArray *children = proc_children(member);
        for (guint j = 0; j < children->len; j++) {
            struct proc *child = children->pdata[j];
            struct rank_env its;
            denied |= child->denied;
            if (read_rank_env(search, daemon, child, &its) && seats_share_world(&its, env) &&
                its.rank == env->rank)
                g_ptr_array_add(family, child);
        }
    }
    for (guint i = 0; i < family->len; i++) {
        if (proc_embeds_mpi(family->pdata[i]))
            return job_rank_of_proc(family->pdata[i], env->rank, true);
    }
    if (denied)
        return (struct job_rank){ .presence = RANK_UNREAD, .id.world_rank = env->rank };
    return job_rank_of_proc(top, env->rank, false);
}

/* While the search lasts, RANK_GONE_OR_LATE marks the seats that are still free. */
static struct job_rank *rank_at(struct world *world, int rank)
{
    while ((int)world->ranks->len <= rank) {
        struct job_rank missing = { .presence = RANK_GONE_OR_LATE, .id.world_rank = world->ranks->len };
        g_array_append_val(world->ranks, missing);
    }
    return &g_array_index(world->ranks, struct job_rank, rank);
}

/* Worlds that have no names are told apart by their order: a seat that is taken begins the next one. */
static struct world *world_for(struct rank_search *search, struct proc *daemon, const struct rank_env *env)
{
    for (guint i = search->worlds->len; i-- > 0;) {
        struct world *world = search->worlds->pdata[i];
        if (!seats_share_world(&world->env, env))
            continue;
        if (rank_at(world, env->rank)->presence == RANK_GONE_OR_LATE)
            return world;
        break;
    }
    struct world *world = g_new(struct world, 1);
    *world = (struct world){ *env, daemon, g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    rank_at(world, env->size - 1 > env->rank ? env->size - 1 : env->rank);
    g_ptr_array_add(search->worlds, world);
    return world;
}

static bool is_daemon(const struct rank_search *search, struct proc *proc)
{
    unsigned roles;
    return launcher_of(proc, &roles) == search->launcher && roles == ROLE_DAEMON;
}

static void search_daemon(struct rank_search *search, struct proc *daemon)
{
    if (g_ptr_array_find(search->daemons, daemon, NULL))
        return;
    g_ptr_array_add(search->daemons, daemon);
    const GPtrArray *children = proc_children(daemon);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        struct rank_env env;
        unsigned roles;
        if (is_daemon(search, child)) {
            search_daemon(search, child);
        } else if (launcher_of(child, &roles) && roles == ROLE_DAEMON) {
            continue; /* another launcher uses this one only to reach its nodes */
        } else if (proc_is_fork(child)) {
            /* Before its exec, a child still has the daemon's environment. */
            search->has_unidentified = true;
        } else if (!read_rank_env(search, daemon, child, &env)) {
            /* A shell that starts a daemon on another node is no rank. */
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
    const GPtrArray *children = proc_children(ancestor);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        if (is_daemon(search, child))
            search_daemon(search, child);
        else if (!launcher_of(child, NULL))
            search_descendants(search, child);
    }
}

static void search_machine(struct rank_search *search)
{
    g_autoptr(GPtrArray) all = proc_all(search->top->table);
    for (guint i = 0; i < all->len; i++) {
        if (is_daemon(search, all->pdata[i]) && search->launcher->is_daemon_of(all->pdata[i], search->top))
            search_daemon(search, all->pdata[i]);
    }
}

static bool starts_daemons_indirectly(const struct rank_search *search)
{
    const GPtrArray *children = proc_children(search->top);
    for (guint i = 0; i < children->len; i++)
        if (!is_daemon(search, children->pdata[i]) && job_key_of_daemon(search->launcher, children->pdata[i]))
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
    for (guint i = 0; i < all->len; i++)
        if (job_key_matches_daemon(key, all->pdata[i]))
            search_daemon(search, all->pdata[i]);
}

/* A daemon reads each rank's standard error from a pipe. */
static bool writes_to(struct proc *proc, struct proc *daemon)
{
    g_autofree char *errors = proc_descriptor(proc, 2);
    g_autofree char *own_output = proc_descriptor(daemon, 1), *own_errors = proc_descriptor(daemon, 2);
    return errors && g_str_has_prefix(errors, "pipe:") && g_strcmp0(errors, own_output) != 0 &&
           g_strcmp0(errors, own_errors) != 0 && proc_has_open(daemon, errors);
}

static void examine_orphan(struct rank_search *search, struct world *world, struct proc *orphan)
{
    struct rank_env env;
    if (orphan->start_ticks < world->daemon->start_ticks || launcher_of(orphan, NULL))
        return;
    if (!read_rank_env(search, world->daemon, orphan, &env)) {
        search->has_unidentified |=
            orphan->denied ? orphan->uid == search->top->uid : writes_to(orphan, world->daemon);
        return;
    }
    if (!world->ranks || !seats_share_world(&env, &world->env)) {
        search->has_hidden |= writes_to(orphan, world->daemon);
        return;
    }
    struct job_rank *rank = rank_at(world, env.rank);
    if (rank->presence == RANK_PRESENT)
        return;
    struct job_rank found = find_rank(search, world->daemon, orphan, &env);
    if (found.id.has_mpi && writes_to(orphan, world->daemon))
        *rank = found;
    else
        rank->presence = RANK_UNREAD;
    search->has_hidden |= rank->presence == RANK_UNREAD;
}

/* A rank whose wrapper has ended is now the child of one of the daemon's ancestors. */
static void search_orphans(struct rank_search *search, struct world *world)
{
    struct proc *below = world->daemon;
    for (struct proc *ancestor; (ancestor = proc_parent(below)); below = ancestor) {
        const GPtrArray *children = proc_children(ancestor);
        for (guint i = 0; i < children->len; i++) {
            if (children->pdata[i] != below)
                examine_orphan(search, world, children->pdata[i]);
        }
    }
}

static bool has_missing_rank(const struct world *world)
{
    for (guint i = 0; i < world->ranks->len; i++) {
        if (g_array_index(world->ranks, struct job_rank, i).presence == RANK_GONE_OR_LATE)
            return true;
    }
    return false;
}

static void classify_missing_ranks(struct rank_search *search, struct world *world)
{
    if (!has_missing_rank(world))
        return;
    search_orphans(search, world);
    bool certain =
        !search->has_unidentified && world->env.size > 0 && world->env.local_size == world->env.size;
    for (guint i = 0; i < world->ranks->len; i++) {
        struct job_rank *rank = rank_at(world, i);
        if (rank->presence == RANK_GONE_OR_LATE && certain)
            rank->id.host = g_intern_string(g_get_host_name());
        else if (rank->presence == RANK_GONE_OR_LATE)
            rank->presence = RANK_UNREAD;
    }
}

GPtrArray *rank_search(struct job_root root, const char *key, bool *ret_is_exhaustive)
{
    g_autoptr(GPtrArray) daemons = g_ptr_array_new();
    struct rank_search search = { root.launcher, root.proc, g_ptr_array_new_with_free_func(world_free),
                                  .daemons = daemons };
    if (root.launcher->roles(root.proc) & ROLE_DAEMON)
        search_daemon(&search, root.proc);
    else if (root.launcher->is_daemon_of)
        search_machine(&search);
    else
        search_descendants(&search, root.proc);
    if (key)
        search_by_key(&search, key);
    for (guint i = 0; i < search.worlds->len; i++)
        classify_missing_ranks(&search, search.worlds->pdata[i]);
    /* The only rank of a node may be an orphan. */
    for (guint i = 0; ret_is_exhaustive && i < daemons->len && search.worlds->len == 0; i++)
        search_orphans(&search, &(struct world){ .daemon = daemons->pdata[i] });
    if (ret_is_exhaustive)
        *ret_is_exhaustive = !search.has_unidentified && !search.has_hidden;
    return search.worlds;
}
