#include "mpir/launchers/job_root.h"

#include "common/foreach.h"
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

/* A starter is never one: the ranks among its children are orphans that it has adopted. */
static bool is_generic_launcher(struct proc *proc)
{
    return !runs_starter_program(proc) && generic_launcher.roles(proc) != ROLE_NONE;
}

static bool is_mpi_program(struct proc *proc)
{
    return proc_maps_mpi(proc) && !(proc_is_fork(proc) && proc_maps_mpi(proc_parent(proc)));
}

/* A process that has a PMI address is a rank of a larger job, even if we cannot find that job. */
static bool is_singleton(struct proc *proc)
{
    return !launcher_has_pmi_address(proc) && is_mpi_program(proc);
}

static struct proc *launcher_of_daemon(const struct launcher *launcher, struct proc *daemon)
{
    if (launcher->is_daemon_of) {
        g_autoptr(GPtrArray) all = proc_all(daemon->table);
        FOR_EACH_PTR (struct proc, proc, all)
            if (launcher_roles(launcher, proc) & ROLE_LAUNCHER && launcher->is_daemon_of(daemon, proc))
                return proc;
        return NULL;
    }
    struct proc *ancestor = launcher_process_above(proc_parent(daemon));
    if (ancestor && launcher_roles(launcher, ancestor) & ROLE_LAUNCHER)
        return ancestor;
    /* The daemon may have been started on its launcher's own node through ssh or a scheduler. */
    const char *key = job_key_of_daemon(launcher, daemon);
    return key ? job_key_find_launcher(key, daemon->table) : NULL;
}

struct job_root job_root_above(struct proc *proc)
{
    struct job_root singleton = { 0 };
    for (struct proc *below = NULL; proc; below = proc, proc = proc_parent(proc)) {
        unsigned roles;
        struct rank_env env;
        const struct launcher *launcher = launcher_of(proc, &roles);
        if (launcher && below && launcher->general_purpose && roles & ROLE_DAEMON &&
            !launcher->read_rank_env(proc, below, &env))
            break; /* the daemon runs something that is not a rank, such as a batch script */
        if (launcher) {
            struct proc *top = roles & ROLE_LAUNCHER ? proc : launcher_of_daemon(launcher, proc);
            return (struct job_root){ top ?: proc, launcher };
        }
        if ((!below || generic_launcher.read_rank_env(proc, below, &env)) && is_generic_launcher(proc))
            return (struct job_root){ proc, &generic_launcher };
        if (!singleton.proc && is_singleton(proc))
            singleton.proc = proc;
    }
    return singleton;
}

/* The watcher and the MPIR proxy may run the learner, which is an MPI job. */
static bool is_our_helper(struct proc *proc)
{
    if (!g_str_equal(proc->name, "mpiwhy"))
        return false;
    g_autofree char *name = proc_read(proc, "comm");
    g_auto(GStrv) arguments = proc_arguments(proc);
    return g_strcmp0(name, WATCHER_NAME "\n") == 0 ||
           (arguments[0] && g_strcmp0(arguments[1], "mpir-proxy") == 0);
}

struct root_search {
    pid_t session; /* 0 to follow children into any session */
    GArray *launched;
    GArray *singletons;
};

static void search_below(struct root_search *search, struct proc *ancestor)
{
    FOR_EACH_PTR (struct proc, child, proc_children(ancestor)) {
        if (search->session && child->session != search->session && !runs_starter_program(child))
            continue;
        if (is_our_helper(child))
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
    for (; ancestor && !launcher_of(ancestor, NULL); ancestor = proc_parent(ancestor))
        if (is_starter(ancestor))
            return ancestor;
    return NULL;
}
