#include "mpir/launchers/worlds.h"

#include "mpir/launchers/job_key.h"
#include "mpir/launchers/uses_mpi.h"

/* An environment is untrusted, and the table is allocated from what it says. */
#define MAX_WORLD_SIZE (1 << 24)

struct search {
    const struct launcher *launcher;
    struct proc *top;
    GPtrArray *worlds;
    bool unexplained; /* some process that we could not seat may be a rank */
    bool has_hidden; /* some seat is taken by a process that we cannot follow */
    GPtrArray *daemons; /* that were searched */
};

static void world_free(void *data)
{
    struct world *world = data;
    g_array_unref(world->ranks);
    g_free(world);
}

struct job_rank rank_here(struct proc *proc, int world_rank, bool has_mpi)
{
    return (struct job_rank){
        .presence = RANK_HERE,
        .world_rank = world_rank,
        .parent = -1,
        .pid = proc->pid,
        .start_ticks = proc->start_ticks,
        .has_mpi = has_mpi,
        .host = g_intern_string(g_get_host_name()),
        .executable = g_intern_string(proc->executable),
    };
}

static bool read_seat(const struct search *search, struct proc *daemon, struct proc *proc, struct seat *ret)
{
    return search->launcher->read_seat(daemon, proc, ret) && ret->size <= MAX_WORLD_SIZE &&
           ret->rank < (ret->size < 0 ? MAX_WORLD_SIZE : ret->size);
}

bool seats_share_world(const struct seat *a, const struct seat *b)
{
    return a->world == b->world && a->spawned == b->spawned && a->size == b->size;
}

/* The topmost process that uses MPI among `top` and those below it that share its seat. */
static struct job_rank find_rank(const struct search *search, struct proc *daemon, struct proc *top,
                                 const struct seat *seat)
{
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_ptr_array_add(family, top);
    bool denied = false;
    for (guint i = 0; i < family->len; i++) {
        struct proc *member = family->pdata[i];
        if (launcher_of(member, NULL))
            continue;
        if (proc_maps_mpi(member))
            return rank_here(member, seat->rank, true);
        const GPtrArray *children = proc_children(member);
        for (guint j = 0; j < children->len; j++) {
            struct proc *child = children->pdata[j];
            struct seat its;
            denied |= child->denied;
            if (read_seat(search, daemon, child, &its) && seats_share_world(&its, seat) &&
                its.rank == seat->rank)
                g_ptr_array_add(family, child);
        }
    }
    for (guint i = 0; i < family->len; i++) {
        if (proc_embeds_mpi(family->pdata[i]))
            return rank_here(family->pdata[i], seat->rank, true);
    }
    if (denied)
        return (struct job_rank){ .presence = RANK_UNSEEN, .world_rank = seat->rank };
    return rank_here(top, seat->rank, false);
}

/* While the search lasts, RANK_ABSENT marks the seats that are still free. */
static struct job_rank *rank_at(struct world *world, int rank)
{
    while ((int)world->ranks->len <= rank) {
        struct job_rank vacant = { .presence = RANK_ABSENT, .world_rank = world->ranks->len };
        g_array_append_val(world->ranks, vacant);
    }
    return &g_array_index(world->ranks, struct job_rank, rank);
}

/* Worlds that have no names are told apart by their order: a seat that is taken begins the next one. */
static struct world *world_for(struct search *search, struct proc *daemon, const struct seat *seat)
{
    for (guint i = search->worlds->len; i-- > 0;) {
        struct world *world = search->worlds->pdata[i];
        if (!seats_share_world(&world->seat, seat))
            continue;
        if (rank_at(world, seat->rank)->presence == RANK_ABSENT)
            return world;
        break;
    }
    struct world *world = g_new(struct world, 1);
    *world = (struct world){ *seat, daemon, g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    rank_at(world, seat->size - 1 > seat->rank ? seat->size - 1 : seat->rank);
    g_ptr_array_add(search->worlds, world);
    return world;
}

static bool is_daemon(const struct search *search, struct proc *proc)
{
    unsigned roles;
    return launcher_of(proc, &roles) == search->launcher && roles == ROLE_DAEMON;
}

static void seat_children(struct search *search, struct proc *daemon)
{
    if (g_ptr_array_find(search->daemons, daemon, NULL))
        return;
    g_ptr_array_add(search->daemons, daemon);
    const GPtrArray *children = proc_children(daemon);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        struct seat seat;
        unsigned roles;
        if (is_daemon(search, child)) {
            seat_children(search, child);
        } else if (launcher_of(child, &roles) && roles == ROLE_DAEMON) {
            continue; /* another launcher uses this one only to reach its nodes */
        } else if (proc_is_fork(child)) {
            /* Before its exec, a child still has the daemon's environment. */
            search->unexplained = true;
        } else if (!read_seat(search, daemon, child, &seat)) {
            /* A shell that starts a daemon on another node is no rank. */
            search->unexplained |= !key_of_daemon(search->launcher, child);
        } else {
            struct job_rank rank = find_rank(search, daemon, child, &seat);
            *rank_at(world_for(search, daemon, &seat), seat.rank) = rank;
            search->has_hidden |= rank.presence == RANK_UNSEEN;
        }
    }
}

static void search_descendants(struct search *search, struct proc *ancestor)
{
    const GPtrArray *children = proc_children(ancestor);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        if (is_daemon(search, child))
            seat_children(search, child);
        else if (!launcher_of(child, NULL))
            search_descendants(search, child);
    }
}

static void search_machine(struct search *search)
{
    g_autoptr(GPtrArray) all = proc_all(search->top->table);
    for (guint i = 0; i < all->len; i++) {
        if (is_daemon(search, all->pdata[i]) && search->launcher->serves(all->pdata[i], search->top))
            seat_children(search, all->pdata[i]);
    }
}

static bool starts_daemons_indirectly(const struct search *search)
{
    const GPtrArray *children = proc_children(search->top);
    for (guint i = 0; i < children->len; i++)
        if (!is_daemon(search, children->pdata[i]) && key_of_daemon(search->launcher, children->pdata[i]))
            return true;
    return false;
}

/* Daemons that ssh or a scheduler started descend from no process of the job. */
static void search_by_key(struct search *search, const char *key)
{
    if (search->launcher->roles(search->top) & ROLE_LAUNCHER && search->worlds->len > 0 &&
        !starts_daemons_indirectly(search))
        return;
    g_autoptr(GPtrArray) all = proc_all(search->top->table);
    for (guint i = 0; i < all->len; i++)
        if (key_fits_daemon(key, all->pdata[i]))
            seat_children(search, all->pdata[i]);
}

/* A daemon reads each rank's standard error from a pipe. */
static bool writes_to(struct proc *proc, struct proc *daemon)
{
    g_autofree char *errors = proc_descriptor(proc, "2");
    g_autofree char *own_output = proc_descriptor(daemon, "1"), *own_errors = proc_descriptor(daemon, "2");
    return errors && g_str_has_prefix(errors, "pipe:") && g_strcmp0(errors, own_output) != 0 &&
           g_strcmp0(errors, own_errors) != 0 && proc_holds(daemon, errors);
}

static void consider_orphan(struct search *search, struct world *world, struct proc *orphan)
{
    struct seat seat;
    if (orphan->start_ticks < world->daemon->start_ticks || launcher_of(orphan, NULL))
        return;
    if (!read_seat(search, world->daemon, orphan, &seat)) {
        search->unexplained |=
            orphan->denied ? orphan->uid == search->top->uid : writes_to(orphan, world->daemon);
        return;
    }
    if (!world->ranks || !seats_share_world(&seat, &world->seat)) {
        search->has_hidden |= writes_to(orphan, world->daemon);
        return;
    }
    struct job_rank *rank = rank_at(world, seat.rank);
    if (rank->presence == RANK_HERE)
        return;
    struct job_rank found = find_rank(search, world->daemon, orphan, &seat);
    if (found.has_mpi && writes_to(orphan, world->daemon))
        *rank = found;
    else
        rank->presence = RANK_UNSEEN;
    search->has_hidden |= rank->presence == RANK_UNSEEN;
}

/* A rank whose wrapper has ended is now the child of one of the daemon's ancestors. */
static void search_orphans(struct search *search, struct world *world)
{
    struct proc *below = world->daemon;
    for (struct proc *ancestor; (ancestor = proc_parent(below)); below = ancestor) {
        const GPtrArray *children = proc_children(ancestor);
        for (guint i = 0; i < children->len; i++) {
            if (children->pdata[i] != below)
                consider_orphan(search, world, children->pdata[i]);
        }
    }
}

static bool has_vacancy(const struct world *world)
{
    for (guint i = 0; i < world->ranks->len; i++) {
        if (g_array_index(world->ranks, struct job_rank, i).presence == RANK_ABSENT)
            return true;
    }
    return false;
}

static void explain_vacancies(struct search *search, struct world *world)
{
    if (!has_vacancy(world))
        return;
    search_orphans(search, world);
    bool certain = !search->unexplained && world->seat.size > 0 && world->seat.local_size == world->seat.size;
    for (guint i = 0; i < world->ranks->len; i++) {
        struct job_rank *rank = rank_at(world, i);
        if (rank->presence == RANK_ABSENT && certain)
            rank->host = g_intern_string(g_get_host_name());
        else if (rank->presence == RANK_ABSENT)
            rank->presence = RANK_UNSEEN;
    }
}

GPtrArray *worlds_find(struct origin origin, const char *key, bool *ret_is_thorough)
{
    g_autoptr(GPtrArray) daemons = g_ptr_array_new();
    struct search search = { origin.launcher, origin.top, g_ptr_array_new_with_free_func(world_free),
                             .daemons = daemons };
    if (origin.launcher->roles(origin.top) & ROLE_DAEMON)
        seat_children(&search, origin.top);
    else if (origin.launcher->serves)
        search_machine(&search);
    else
        search_descendants(&search, origin.top);
    if (key)
        search_by_key(&search, key);
    for (guint i = 0; i < search.worlds->len; i++)
        explain_vacancies(&search, search.worlds->pdata[i]);
    /* The only rank of a node may be an orphan. */
    for (guint i = 0; ret_is_thorough && i < daemons->len && search.worlds->len == 0; i++)
        search_orphans(&search, &(struct world){ .daemon = daemons->pdata[i] });
    if (ret_is_thorough)
        *ret_is_thorough = !search.unexplained && !search.has_hidden;
    return search.worlds;
}
