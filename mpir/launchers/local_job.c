#include "mpir/launchers/local_job.h"

#include "common/array.h"
#include "mpir/hold_protocol.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/slurm.h"
#include "mpir/launchers/sockets.h"
#include "mpir/launchers/uses_mpi.h"
#include "mpir/launchers/worlds.h"

#include <stdlib.h>

static void clear_lead(void *data)
{
    g_strfreev(((struct lead *)data)->shell);
}

GArray *leads_new(void)
{
    GArray *leads = g_array_new(FALSE, FALSE, sizeof(struct lead));
    g_array_set_clear_func(leads, clear_lead);
    return leads;
}

static struct branch *branch_new(const struct launcher *launcher, const char *key, GPtrArray *worlds)
{
    struct branch *branch = g_new(struct branch, 1);
    *branch = (struct branch){ .key = key, .launcher = launcher, .worlds = worlds, .leads = leads_new() };
    return branch;
}

void branch_free(struct branch *branch)
{
    g_ptr_array_unref(branch->worlds);
    g_array_unref(branch->leads);
    g_free(branch);
}

static bool is_ours(const struct proc *proc)
{
    return proc->uid == 0 || proc->uid == geteuid();
}

/* Takes over the shell, which `namer` chose. */
static struct lead *add_lead(struct branch *branch, const char *host, GStrv shell, const struct proc *namer)
{
    struct lead lead = { g_intern_string(host), shell, .is_foreign = !is_ours(namer) };
    g_array_append_val(branch->leads, lead);
    return &g_array_index(branch->leads, struct lead, branch->leads->len - 1);
}

static GStrv shell_of(const struct branch *branch, struct proc *top)
{
    return branch->launcher->shell ? branch->launcher->shell(top) : NULL;
}

/* A remote shell is run as SHELL [OPTION...] HOST DAEMON... */
static void follow_shell(struct branch *branch, struct proc *shell)
{
    g_auto(GStrv) words = proc_arguments(shell);
    guint daemon = 0;
    while (words[daemon] && !g_regex_match_simple(branch->launcher->daemons, words[daemon], G_REGEX_RAW, 0))
        daemon++;
    if (!words[daemon] || daemon < 2)
        return;
    GStrv command = g_new0(char *, daemon);
    for (guint i = 0; i < daemon - 1; i++)
        command[i] =
            g_strdup(i == 0 && words[0][0] != '/' && shell->executable ? shell->executable : words[i]);
    add_lead(branch, words[daemon - 1], command, shell);
}

static void note_allocation(struct branch *branch, struct proc *proc, const char *nodes)
{
    if (!proc_getenv(proc, "SLURM_JOB_ID") || !proc_getenv(proc, nodes))
        return;
    g_autofree char *id = g_strconcat(proc_getenv(proc, "SLURM_JOB_ID"),
                                      proc_getenv(proc, "SLURM_HET_SIZE") ? SLURM_COMPONENT_MARK : "", NULL);
    branch->allocation = g_intern_string(id);
    branch->allocated_nodes = g_intern_string(proc_getenv(proc, nodes));
}

static void note_count(struct branch *branch, struct proc *proc)
{
    g_autofree char *count =
        branch->launcher->node_count ? proc_match(proc, branch->launcher->node_count) : NULL;
    if (count)
        branch->node_count = (int)strtol(count, NULL, 10);
}

static void follow_children(struct branch *branch, struct proc *parent)
{
    const GPtrArray *children = proc_children(parent);
    for (guint i = 0; i < children->len; i++) {
        struct proc *child = children->pdata[i];
        if (!key_of_daemon(branch->launcher, child))
            continue;
        note_count(branch, child);
        const struct launcher *its = launcher_of(child, NULL);
        if (its == &slurm_launcher)
            note_allocation(branch, child, "SLURM_JOB_NODELIST");
        else if (its || proc_is_fork(child))
            follow_children(branch, child);
        else
            follow_shell(branch, child);
    }
}

static bool lacks_ranks(const struct branch *branch)
{
    for (guint i = 0; i < branch->worlds->len; i++)
        FOR_EACH (const struct job_rank, rank, ((struct world *)branch->worlds->pdata[i])->ranks)
            if (rank->presence == RANK_UNSEEN)
                return true;
    return branch->worlds->len == 0;
}

/* Daemons that have left their shell behind, or that a scheduler started, show only as connections. */
static void follow_launcher(struct branch *branch, struct proc *launcher)
{
    follow_children(branch, launcher);
    if (!lacks_ranks(branch))
        return;
    g_autoptr(GArray) callers = proc_callers(launcher);
    if (!branch->launcher->node_count)
        branch->node_count = 1 + (int)callers->len;
    if (branch->leads->len > 0 || branch->allocation)
        return;
    branch->key = branch->key ?: key_by_callers(branch->launcher, launcher);
    FOR_EACH (const struct caller, caller, callers)
        add_lead(branch, host_name_of(caller->address), shell_of(branch, launcher), launcher);
}

static void follow_daemon(struct branch *branch, struct proc *daemon)
{
    note_count(branch, daemon);
    follow_children(branch, daemon);
    const char *launcher_host = branch->key ? key_remote_host(branch->key) : NULL;
    if (slurm_step_above(daemon))
        note_allocation(branch, daemon, "SLURM_JOB_NODELIST");
    if (launcher_host && !branch->allocation)
        add_lead(branch, launcher_host, shell_of(branch, daemon), daemon)->is_launchers = true;
}

static void follow_task(struct branch *branch, struct proc *task)
{
    branch->key = slurm_step_above(task);
    branch->node_count = MAX(0, proc_getenv_number(task, "SLURM_STEP_NUM_NODES"));
    note_allocation(branch, task, "SLURM_STEP_NODELIST");
}

static struct proc *first_rank(const struct branch *branch, struct proc_table *table)
{
    for (guint i = 0; i < branch->worlds->len; i++)
        FOR_EACH (const struct job_rank, rank, ((struct world *)branch->worlds->pdata[i])->ranks)
            if (rank->presence == RANK_HERE && proc_get(table, rank->pid))
                return proc_get(table, rank->pid);
    return NULL;
}

static void explore(struct branch *branch, struct origin origin)
{
    bool is_launcher = origin.launcher->roles(origin.top) & ROLE_LAUNCHER;
    struct proc *rank = first_rank(branch, origin.top->table);
    branch->launcher_pid = is_launcher ? origin.top->pid : 0;
    /* A slurmstepd is root's, whoever's job it runs. */
    branch->is_ours = is_ours(origin.top) && (!rank || is_ours(rank));
    branch->prepared = origin_starter(origin) || (rank && proc_getenv(rank, GATE_VARIABLE));
    branch->is_counted = true;
    if (origin.launcher != &slurm_launcher)
        (is_launcher ? follow_launcher : follow_daemon)(branch, origin.top);
    else if (rank)
        follow_task(branch, rank);
}

/* Tasks connect to their srun. One that still waits in the queue is no reason to trouble Slurm's controller.
 */
static bool has_remote_tasks(const struct branch *branch, struct proc *top)
{
    g_autoptr(GArray) callers = branch->launcher_pid ? proc_callers(top) : NULL;
    return callers && callers->len > 0;
}

static bool reaches_elsewhere(const struct branch *branch, struct proc *top)
{
    if (branch->launcher == &slurm_launcher)
        return branch->worlds->len == 0 ? has_remote_tasks(branch, top) : branch->node_count > 1;
    return branch->leads->len > 0 ||
           (branch->allocation && (lacks_ranks(branch) || strpbrk(branch->allocated_nodes, ",[")));
}

struct branch *branch_of(struct origin origin, GPtrArray *worlds)
{
    if (!origin.launcher->contact)
        return NULL;
    struct branch *branch =
        branch_new(origin.launcher, key_of_top(origin.launcher, origin.top), g_ptr_array_ref(worlds));
    explore(branch, origin);
    if (!reaches_elsewhere(branch, origin.top))
        g_clear_pointer(&branch, branch_free);
    return branch;
}

static struct proc *find_top(const char *key, pid_t launcher_pid, struct proc_table *table)
{
    struct proc *top = launcher_pid ? proc_get(table, launcher_pid) : key_find_launcher(key, table);
    if (top && launcher_of(top, NULL) == key_launcher(key))
        return top;
    g_autoptr(GPtrArray) all = proc_all(table);
    for (guint i = 0; i < all->len; i++)
        if (key_fits_daemon(key, all->pdata[i]))
            return all->pdata[i];
    return NULL;
}

static bool is_below_launcher(struct proc *proc)
{
    while (proc && !launcher_of(proc, NULL))
        proc = proc_parent(proc);
    return proc;
}

static bool is_seated(const struct branch *branch, const struct proc *proc)
{
    for (guint i = 0; i < branch->worlds->len; i++)
        FOR_EACH (const struct job_rank, rank, ((struct world *)branch->worlds->pdata[i])->ranks)
            if (rank->pid == proc->pid)
                return true;
    return false;
}

/* A rank can outlive its daemon, and then nothing tells whose it is. `top` may be NULL. */
static bool has_stray_rank(const struct branch *branch, const struct proc *top, struct proc_table *table)
{
    g_autoptr(GPtrArray) all = proc_all(table);
    for (guint i = 0; i < all->len; i++) {
        struct proc *proc = all->pdata[i];
        if ((top && proc->start_ticks < top->start_ticks) || !proc->executable || is_below_launcher(proc))
            continue;
        if ((launcher_connects(proc) || proc_getenv(proc, "SLURM_PROCID")) && !is_seated(branch, proc) &&
            (proc_maps_mpi(proc) || proc_embeds_mpi(proc)))
            return true;
    }
    return false;
}

struct branch *branch_find(const char *key, pid_t launcher_pid)
{
    SCOPED(proc_table) *table = proc_table_new();
    key = g_intern_string(key);
    const struct launcher *launcher = key_launcher(key);
    struct origin origin = { launcher ? find_top(key, launcher_pid, table) : NULL, launcher };
    bool is_thorough = true;
    struct branch *branch =
        branch_new(launcher, key, origin.top ? worlds_find(origin, key, &is_thorough) : g_ptr_array_new());
    branch->is_thorough = is_thorough && !has_stray_rank(branch, origin.top, table);
    if (origin.top)
        explore(branch, origin);
    /* A step's daemon ends with the node's last task. */
    if (launcher == &slurm_launcher)
        branch->is_counted = slurm_runs_here(table);
    return branch;
}
