#include "mpir/launchers/local_job.h"

#include "common/foreach.h"
#include "mpir/hold_protocol.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/rank_search.h"
#include "mpir/launchers/tcp_connections.h"
#include "mpir/launchers/uses_mpi.h"

#include <stdlib.h>

struct local_job *local_job_new(const struct launcher *launcher, const char *key, GPtrArray *worlds)
{
    struct local_job *local = g_new(struct local_job, 1);
    *local = (struct local_job){ .key = key,
                                 .launcher = launcher,
                                 .worlds = worlds,
                                 .other_nodes = g_array_new(FALSE, FALSE, sizeof(struct node)) };
    return local;
}

void local_job_free(struct local_job *local)
{
    g_ptr_array_unref(local->worlds);
    g_array_unref(local->other_nodes);
    g_free(local);
}

static bool is_trusted(const struct proc *proc)
{
    return proc->uid == 0 || proc->uid == geteuid();
}

/* `shell` is the words of the remote shell's command, or NULL. `chooser` is the process that chose it. */
static struct node *add_node(struct local_job *local, const char *host, GStrv shell,
                             const struct proc *chooser)
{
    g_autoptr(GString) command = g_string_new(NULL);
    for (; shell && *shell; shell++) {
        g_autofree char *quoted = g_shell_quote(*shell);
        g_string_append_printf(command, "%s ", quoted);
    }
    struct node node = { .address = g_intern_string(host),
                         .shell = command->len ? g_intern_string(command->str) : NULL,
                         .is_untrusted = !is_trusted(chooser) };
    g_array_append_val(local->other_nodes, node);
    return &g_array_index(local->other_nodes, struct node, local->other_nodes->len - 1);
}

/* Adds a node with the remote shell that a launcher or daemon was told to use. */
static struct node *add_node_of(struct local_job *local, const char *host, struct proc *proc)
{
    g_auto(GStrv) shell = local->launcher->remote_shell ? local->launcher->remote_shell(proc) : NULL;
    return add_node(local, host, shell, proc);
}

/* A remote shell is run as SHELL [OPTION...] HOST DAEMON... */
static void examine_remote_shell(struct local_job *local, struct proc *shell)
{
    g_auto(GStrv) words = proc_arguments(shell);
    guint daemon = 0;
    while (words[daemon] &&
           !g_regex_match_simple(local->launcher->daemon_pattern, words[daemon], G_REGEX_RAW, 0))
        daemon++;
    if (!words[daemon] || daemon < 2)
        return;
    g_autofree char **command = g_new0(char *, daemon);
    for (guint i = 0; i < daemon - 1; i++)
        command[i] = i == 0 && words[0][0] != '/' && shell->executable ? shell->executable : words[i];
    add_node(local, words[daemon - 1], command, shell);
}

static void read_node_count(struct local_job *local, struct proc *proc)
{
    g_autofree char *count =
        local->launcher->node_count_pattern ? proc_match(proc, local->launcher->node_count_pattern) : NULL;
    if (count)
        local->node_count = (int)strtol(count, NULL, 10);
}

static void examine_children(struct local_job *local, struct proc *parent)
{
    FOR_EACH_PTR (struct proc, child, proc_children(parent)) {
        if (!job_key_of_daemon(local->launcher, child))
            continue;
        read_node_count(local, child);
        const struct launcher *launcher = launcher_of(child, NULL);
        if (launcher && launcher->steps)
            launcher->steps->read_allocation(child, local);
        else if (launcher || proc_is_fork(child))
            examine_children(local, child);
        else
            examine_remote_shell(local, child);
    }
}

static bool lacks_ranks(const struct local_job *local)
{
    FOR_EACH_PTR (struct world, world, local->worlds)
        FOR_EACH (const struct job_rank, rank, world->ranks)
            if (rank->presence == RANK_UNREAD)
                return true;
    return local->worlds->len == 0;
}

/* A daemon whose remote shell has exited, or that a scheduler started, shows only as a TCP connection. */
static void examine_launcher(struct local_job *local, struct proc *launcher)
{
    examine_children(local, launcher);
    if (!lacks_ranks(local))
        return;
    g_autoptr(GArray) peers = proc_tcp_peers(launcher);
    if (!local->launcher->node_count_pattern)
        local->node_count = 1 + (int)peers->len;
    if (local->other_nodes->len > 0 || local->allocation)
        return;
    local->key = local->key ?: job_key_from_peers(local->launcher, launcher);
    FOR_EACH (const struct tcp_peer, peer, peers)
        add_node_of(local, host_name_of(peer->address), launcher);
}

static void examine_daemon(struct local_job *local, struct proc *daemon)
{
    read_node_count(local, daemon);
    examine_children(local, daemon);
    const char *launcher_host = local->key ? job_key_remote_host(local->key) : NULL;
    for (size_t i = 0; launchers[i]; i++)
        if (launchers[i]->steps && launchers[i]->steps->step_above(daemon))
            launchers[i]->steps->read_allocation(daemon, local);
    if (launcher_host && !local->allocation)
        add_node_of(local, launcher_host, daemon)->is_launcher_host = true;
}

/* Returns the process of the rank with that pid, or of the first rank if `pid` is 0; else NULL. */
static struct proc *find_rank(const struct local_job *local, pid_t pid, struct proc_table *table)
{
    FOR_EACH_PTR (struct world, world, local->worlds)
        FOR_EACH (const struct job_rank, rank, world->ranks)
            if (rank->presence == RANK_PRESENT && (!pid || rank->id.pid == pid) &&
                proc_get(table, rank->id.pid))
                return proc_get(table, rank->id.pid);
    return NULL;
}

static void examine_root(struct local_job *local, struct job_root root)
{
    bool is_launcher = root.launcher->roles(root.proc) & ROLE_LAUNCHER;
    struct proc *rank = find_rank(local, 0, root.proc->table);
    local->launcher_pid = is_launcher ? root.proc->pid : 0;
    /* A scheduler's daemon belongs to root, whichever user's job it runs. */
    local->is_trusted = is_trusted(root.proc) && (!rank || is_trusted(rank));
    local->has_recorder = job_root_starter(root) || (rank && proc_getenv(rank, HOLD_VARIABLE));
    local->in_node_count = true;
    if (!root.launcher->steps) {
        (is_launcher ? examine_launcher : examine_daemon)(local, root.proc);
    } else if (rank) {
        local->key = root.launcher->steps->step_above(rank);
        root.launcher->steps->read_step(rank, local);
    }
}

/* Tasks connect to their launcher. Without a connection it may still be waiting in the queue, which is no
 * reason to send queries to the scheduler. */
static bool has_remote_tasks(const struct local_job *local, struct proc *root_proc)
{
    g_autoptr(GArray) peers = local->launcher_pid ? proc_tcp_peers(root_proc) : NULL;
    return peers && peers->len > 0;
}

static bool spans_nodes(const struct local_job *local, struct proc *root_proc)
{
    if (local->launcher->steps)
        return local->worlds->len == 0 ? has_remote_tasks(local, root_proc) : local->node_count > 1;
    return local->other_nodes->len > 0 ||
           (local->allocation && (lacks_ranks(local) || strpbrk(local->allocated_nodes, ",[")));
}

struct local_job *local_job_of(struct job_root root, GPtrArray *worlds)
{
    if (!root.launcher->contact_pattern)
        return NULL;
    struct local_job *local =
        local_job_new(root.launcher, job_key_of_root(root.launcher, root.proc), g_ptr_array_ref(worlds));
    examine_root(local, root);
    if (!spans_nodes(local, root.proc))
        g_clear_pointer(&local, local_job_free);
    return local;
}

struct proc *local_job_find_root(const char *key, pid_t launcher_pid, struct proc_table *table)
{
    struct proc *root_proc = launcher_pid ? proc_get(table, launcher_pid) : job_key_find_launcher(key, table);
    if (root_proc && launcher_of(root_proc, NULL) == job_key_launcher(key))
        return root_proc;
    g_autoptr(GPtrArray) all = proc_all(table);
    FOR_EACH_PTR (struct proc, proc, all)
        if (job_key_matches_daemon(key, proc))
            return proc;
    return NULL;
}

static bool has_rank_variables(struct proc *proc)
{
    for (size_t i = 0; launchers[i]; i++)
        if (launchers[i]->steps && proc_getenv(proc, launchers[i]->steps->task_variable))
            return true;
    return launcher_has_pmi_address(proc);
}

/* A rank can outlive its daemon, and then nothing shows to which job it belongs. `root_proc` may be NULL. */
static bool has_orphaned_rank(const struct local_job *local, const struct proc *root_proc,
                              struct proc_table *table)
{
    g_autoptr(GPtrArray) all = proc_all(table);
    FOR_EACH_PTR (struct proc, proc, all) {
        if ((root_proc && proc->start_ticks < root_proc->start_ticks) || !proc->executable ||
            launcher_process_above(proc))
            continue;
        if (has_rank_variables(proc) && !find_rank(local, proc->pid, table) &&
            (proc_maps_mpi(proc) || proc_embeds_mpi(proc)))
            return true;
    }
    return false;
}

struct local_job *local_job_find(const char *key, pid_t launcher_pid)
{
    SCOPED(proc_table) *table = proc_table_new();
    key = g_intern_string(key);
    const struct launcher *launcher = job_key_launcher(key);
    struct job_root root = { launcher ? local_job_find_root(key, launcher_pid, table) : NULL, launcher };
    bool is_exhaustive = true;
    struct local_job *local =
        local_job_new(launcher, key, root.proc ? rank_search(root, key, &is_exhaustive) : g_ptr_array_new());
    local->is_exhaustive = is_exhaustive && !has_orphaned_rank(local, root.proc, table);
    if (root.proc)
        examine_root(local, root);
    /* A step's daemon exits with the node's last task, and the node still counts. */
    if (launcher && launcher->steps)
        local->in_node_count = launcher->steps->runs_here(table);
    return local;
}
