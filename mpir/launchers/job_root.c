#include "mpir/launchers/job_root.h"

#include "mpir/launchers/job_key.h"
#include "mpir/launchers/uses_mpi.h"
#include "mpir/watcher_protocol.h"

static bool runs_starter_program(const struct proc *proc)
{
    return g_str_equal(proc->name, "mpiwhy-run");
}

static bool is_starter(struct proc *proc)
{
    return runs_starter_program(proc) && !proc_is_fork(proc);
}

/* The children that a starter did not start are orphans, which it has adopted. */
static bool is_generic_launcher(struct proc *proc)
{
    return !runs_starter_program(proc) && generic_launcher.roles(proc) != ROLE_NONE;
}

static bool is_mpi_program(struct proc *proc)
{
    return proc_maps_mpi(proc) && !(proc_is_fork(proc) && proc_maps_mpi(proc_parent(proc)));
}

/* One that can reach a launcher is a rank of a larger job, though we may not find that job. */
static bool is_alone(struct proc *proc)
{
    return !launcher_connects(proc) && is_mpi_program(proc);
}

static bool is_launcher(const struct launcher *launcher, struct proc *proc)
{
    unsigned roles;
    return launcher_of(proc, &roles) == launcher && roles & ROLE_LAUNCHER;
}

static struct proc *launcher_served_by(const struct launcher *launcher, struct proc *daemon)
{
    if (launcher->serves) {
        g_autoptr(GPtrArray) all = proc_all(daemon->table);
        for (guint i = 0; i < all->len; i++) {
            if (is_launcher(launcher, all->pdata[i]) && launcher->serves(daemon, all->pdata[i]))
                return all->pdata[i];
        }
        return NULL;
    }
    struct proc *ancestor = proc_parent(daemon);
    while (ancestor && !launcher_of(ancestor, NULL))
        ancestor = proc_parent(ancestor);
    if (ancestor && is_launcher(launcher, ancestor))
        return ancestor;
    /* It may have come to its launcher's machine through ssh or srun. */
    const char *key = key_of_daemon(launcher, daemon);
    return key ? key_find_launcher(key, daemon->table) : NULL;
}

struct origin origin_above(struct proc *proc)
{
    struct origin alone = { 0 };
    for (struct proc *below = NULL; proc; below = proc, proc = proc_parent(proc)) {
        unsigned roles;
        struct seat seat;
        const struct launcher *launcher = launcher_of(proc, &roles);
        if (launcher && below && launcher->general_purpose && roles & ROLE_DAEMON &&
            !launcher->read_seat(proc, below, &seat))
            break; /* such as a batch script */
        if (launcher) {
            struct proc *top = roles & ROLE_LAUNCHER ? proc : launcher_served_by(launcher, proc);
            return (struct origin){ top ?: proc, launcher };
        }
        if ((!below || generic_launcher.read_seat(proc, below, &seat)) && is_generic_launcher(proc))
            return (struct origin){ proc, &generic_launcher };
        if (!alone.top && is_alone(proc))
            alone.top = proc;
    }
    return alone;
}

static bool is_watcher(struct proc *proc)
{
    g_autofree char *name = g_str_equal(proc->name, "mpiwhy") ? proc_read(proc, "comm") : NULL;
    return g_strcmp0(name, WATCHER_NAME "\n") == 0;
}

/* It may run the learner, which is an MPI job. */
static bool is_scout(struct proc *proc)
{
    g_auto(GStrv) arguments = g_str_equal(proc->name, "mpiwhy") ? proc_arguments(proc) : NULL;
    return arguments && arguments[0] && g_strcmp0(arguments[1], "mpir-proxy") == 0;
}

struct descent {
    pid_t session; /* 0 to follow children into any session */
    GArray *launched;
    GArray *alone;
};

static void descend(struct descent *descent, struct proc *ancestor)
{
    const GPtrArray *children = proc_children(ancestor);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        if (descent->session && child->session != descent->session && !runs_starter_program(child))
            continue;
        if (is_watcher(child) || is_scout(child))
            continue;
        struct origin origin = { child, launcher_of(child, NULL) };
        if (origin.launcher && proc_getenv(child, AGENT_VARIABLE))
            continue;
        if (!origin.launcher && is_generic_launcher(child))
            origin.launcher = &generic_launcher;
        if (origin.launcher)
            g_array_append_val(descent->launched, origin);
        else if (is_alone(child))
            g_array_append_val(descent->alone, origin);
        else
            descend(descent, child);
    }
}

static bool is_child_of_daemon(struct proc *proc)
{
    struct proc *parent = proc_parent(proc);
    unsigned roles;
    struct seat seat;
    const struct launcher *launcher = parent ? launcher_of(parent, &roles) : NULL;
    return launcher && roles & ROLE_DAEMON && launcher->read_seat(parent, proc, &seat);
}

GArray *origins_of(struct proc *proc)
{
    bool starter = is_starter(proc);
    g_autoptr(GArray) launched = g_array_new(FALSE, FALSE, sizeof(struct origin));
    g_autoptr(GArray) alone = g_array_new(FALSE, FALSE, sizeof(struct origin));
    struct origin above = starter ? (struct origin){ 0 } : origin_above(proc);
    /* A script stands for the jobs that it starts, even when it runs inside another job's rank. */
    bool may_be_script = above.top != proc && !launcher_of(proc, NULL) && !is_child_of_daemon(proc) &&
                         !proc_maps_mpi(proc) && proc->pid != 1;
    if (starter || may_be_script)
        descend(&(struct descent){ starter ? 0 : proc->session, launched, alone }, proc);
    if (launched->len == 0 && above.top)
        g_array_append_val(launched, above);
    return launched->len > 0 ? g_steal_pointer(&launched) : g_steal_pointer(&alone);
}

struct proc *origin_see_through(struct proc *proc)
{
    static const char prefix[] = "/memfd:" ATTACHED_MARK;
    g_autofree char *mark = is_starter(proc) ? proc_find_descriptor(proc, prefix) : NULL;
    struct proc *served =
        mark ? proc_get(proc->table, (pid_t)g_ascii_strtoll(mark + strlen(prefix), NULL, 10)) : NULL;
    return served ?: proc;
}

struct proc *origin_starter(struct origin origin)
{
    struct proc *ancestor = proc_parent(origin.top);
    for (; ancestor && !launcher_of(ancestor, NULL); ancestor = proc_parent(ancestor)) {
        if (is_starter(ancestor))
            return ancestor;
    }
    return NULL;
}
