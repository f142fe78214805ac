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
static bool is_singleton(struct proc *proc)
{
    return !launcher_has_pmi_address(proc) && is_mpi_program(proc);
}

static bool is_launcher(const struct launcher *launcher, struct proc *proc)
{
    unsigned roles;
    return launcher_of(proc, &roles) == launcher && roles & ROLE_LAUNCHER;
}

static struct proc *launcher_of_daemon(const struct launcher *launcher, struct proc *daemon)
{
    if (launcher->is_daemon_of) {
        g_autoptr(GPtrArray) all = proc_all(daemon->table);
        for (guint i = 0; i < all->len; i++) {
            if (is_launcher(launcher, all->pdata[i]) && launcher->is_daemon_of(daemon, all->pdata[i]))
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
    const char *key = job_key_of_daemon(launcher, daemon);
    return key ? job_key_find_launcher(key, daemon->table) : NULL;
}

struct job_root job_root_above(struct proc *proc)
{
    struct job_root singletons = { 0 };
    for (struct proc *below = NULL; proc; below = proc, proc = proc_parent(proc)) {
        unsigned roles;
        struct rank_env env;
        const struct launcher *launcher = launcher_of(proc, &roles);
        if (launcher && below && launcher->general_purpose && roles & ROLE_DAEMON &&
            !launcher->read_rank_env(proc, below, &env))
            break; /* such as a batch script */
        if (launcher) {
            struct proc *top = roles & ROLE_LAUNCHER ? proc : launcher_of_daemon(launcher, proc);
            return (struct job_root){ top ?: proc, launcher };
        }
        if ((!below || generic_launcher.read_rank_env(proc, below, &env)) && is_generic_launcher(proc))
            return (struct job_root){ proc, &generic_launcher };
        if (!singletons.proc && is_singleton(proc))
            singletons.proc = proc;
    }
    return singletons;
}

static bool is_watcher(struct proc *proc)
{
    g_autofree char *name = g_str_equal(proc->name, "mpiwhy") ? proc_read(proc, "comm") : NULL;
    return g_strcmp0(name, WATCHER_NAME "\n") == 0;
}

/* It may run the learner, which is an MPI job. */
static bool is_mpir_proxy(struct proc *proc)
{
    g_auto(GStrv) arguments = g_str_equal(proc->name, "mpiwhy") ? proc_arguments(proc) : NULL;
    return arguments && arguments[0] && g_strcmp0(arguments[1], "mpir-proxy") == 0;
}

struct root_search {
    pid_t session; /* 0 to follow children into any session */
    GArray *launched;
    GArray *singletons;
};

static void search_below(struct root_search *search, struct proc *ancestor)
{
    const GPtrArray *children = proc_children(ancestor);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        if (search->session && child->session != search->session && !runs_starter_program(child))
            continue;
        if (is_watcher(child) || is_mpir_proxy(child))
            continue;
        struct job_root root = { child, launcher_of(child, NULL) };
        if (root.launcher && proc_getenv(child, AGENT_VARIABLE))
            continue;
        if (!root.launcher && is_generic_launcher(child))
            root.launcher = &generic_launcher;
        if (root.launcher)
            g_array_append_val(search->launched, root);
        else if (is_singleton(child))
            g_array_append_val(search->singletons, root);
        else
            search_below(search, child);
    }
}

static bool is_child_of_daemon(struct proc *proc)
{
    struct proc *parent = proc_parent(proc);
    unsigned roles;
    struct rank_env env;
    const struct launcher *launcher = parent ? launcher_of(parent, &roles) : NULL;
    return launcher && roles & ROLE_DAEMON && launcher->read_rank_env(parent, proc, &env);
}

GArray *job_roots_of(struct proc *proc)
{
    bool starter = is_starter(proc);
    g_autoptr(GArray) launched = g_array_new(FALSE, FALSE, sizeof(struct job_root));
    g_autoptr(GArray) singletons = g_array_new(FALSE, FALSE, sizeof(struct job_root));
    struct job_root above = starter ? (struct job_root){ 0 } : job_root_above(proc);
    /* A script stands for the jobs that it starts, even when it runs inside another job's rank. */
    bool may_be_script = above.proc != proc && !launcher_of(proc, NULL) && !is_child_of_daemon(proc) &&
                         !proc_maps_mpi(proc) && proc->pid != 1;
    if (starter || may_be_script)
        search_below(&(struct root_search){ starter ? 0 : proc->session, launched, singletons }, proc);
    if (launched->len == 0 && above.proc)
        g_array_append_val(launched, above);
    return launched->len > 0 ? g_steal_pointer(&launched) : g_steal_pointer(&singletons);
}

struct proc *job_root_resolve_attached(struct proc *proc)
{
    static const char prefix[] = "/memfd:" ATTACHED_MARK;
    g_autofree char *mark = is_starter(proc) ? proc_find_descriptor(proc, prefix) : NULL;
    struct proc *served =
        mark ? proc_get(proc->table, (pid_t)g_ascii_strtoll(mark + strlen(prefix), NULL, 10)) : NULL;
    return served ?: proc;
}

struct proc *job_root_starter(struct job_root root)
{
    struct proc *ancestor = proc_parent(root.proc);
    for (; ancestor && !launcher_of(ancestor, NULL); ancestor = proc_parent(ancestor)) {
        if (is_starter(ancestor))
            return ancestor;
    }
    return NULL;
}
