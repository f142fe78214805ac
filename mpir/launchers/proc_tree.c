#include "mpir/launchers/proc_tree.h"

#include "common/foreach.h"
#include "common/procfs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_LISTINGS 8

static void proc_free(void *data)
{
    struct proc *proc = data;
    g_free(proc->executable);
    g_free(proc->name);
    g_free(proc->command_line);
    g_strfreev(proc->environment);
    g_clear_pointer(&proc->children, g_ptr_array_unref);
    g_free(proc);
}

struct proc_table *proc_table_new(void)
{
    struct proc_table *table = g_new0(struct proc_table, 1);
    table->by_pid = g_hash_table_new_full(NULL, NULL, NULL, proc_free);
    return table;
}

void proc_table_free(struct proc_table *table)
{
    g_hash_table_unref(table->by_pid);
    g_free(table);
}

/* A process can outlive its main thread, but then shows its memory only through the others. */
static pid_t find_live_thread(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids)
        if (!procfs_has_ended(*tid))
            return *tid;
    return 0;
}

static void read_executable(struct proc *proc)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", proc->live_tid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    if (length < 0) {
        proc->denied = errno == EACCES || errno == EPERM;
        return;
    }
    proc->executable = g_strndup(path, length);
    if (g_str_has_suffix(proc->executable, " (deleted)"))
        proc->executable[length - strlen(" (deleted)")] = '\0';
    g_free(proc->name);
    proc->name = g_path_get_basename(proc->executable);
}

static struct proc *proc_new(struct proc_table *table, const struct process_status *status)
{
    struct procfs_stat stat = procfs_stat(status->pid);
    pid_t live_tid = procfs_state_is_ended(stat.state) ? find_live_thread(status->pid) : status->pid;
    if (!live_tid)
        return NULL;
    struct proc *proc = g_new(struct proc, 1);
    *proc = (struct proc){
        .table = table,
        .pid = status->pid,
        .live_tid = live_tid,
        .parent_pid = stat.parent,
        .session = stat.session,
        .uid = status->uids[0],
        .start_ticks = stat.start_ticks,
        .library_kb = (long)status->library_kb,
        .is_threaded = status->thread_count > 1,
        .has_execed = stat.has_execed,
        .name = g_strdup(stat.name),
    };
    read_executable(proc);
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(proc->pid), proc);
    return proc;
}

/* A process that hidepid hides still makes kill() fail with EPERM. Returns NULL if there is none. */
static struct proc *get_hidden(struct proc_table *table, pid_t pid)
{
    if (kill(pid, 0) == 0 || errno != EPERM)
        return NULL;
    struct proc *proc = g_new(struct proc, 1);
    *proc = (struct proc){ .table = table,
                           .pid = pid,
                           .live_tid = pid,
                           .parent_pid = pid > 1,
                           .has_execed = true,
                           .denied = true,
                           .is_hidden = true,
                           .name = g_strdup("") };
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), proc);
    return proc;
}

struct proc *proc_get(struct proc_table *table, pid_t pid)
{
    struct proc *proc = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    if (proc || pid <= 0)
        return proc;
    struct process_status status = procfs_status(pid);
    if (!status.pid)
        return get_hidden(table, pid);
    return status.pid == pid ? proc_new(table, &status) : proc_get(table, status.pid);
}

static int compare_age(const void *left, const void *right)
{
    const struct proc *a = *(struct proc *const *)left, *b = *(struct proc *const *)right;
    if (a->start_ticks != b->start_ticks)
        return a->start_ticks < b->start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

GPtrArray *proc_all(struct proc_table *table)
{
    GPtrArray *all = g_ptr_array_new();
    g_autoptr(GHashTable) hidden = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = procfs_processes();
    FOR_EACH (const pid_t, pid, pids) {
        struct proc *proc = proc_get(table, *pid);
        if (!proc || proc->is_hidden)
            continue;
        g_ptr_array_add(all, proc);
        struct proc *parent = proc_parent(proc);
        if (parent && parent->is_hidden && g_hash_table_add(hidden, parent))
            g_ptr_array_add(all, parent);
    }
    g_ptr_array_sort(all, compare_age);
    return all;
}

struct proc *proc_parent(struct proc *proc)
{
    struct proc *parent = proc_get(proc->table, proc->parent_pid);
    /* A younger process has merely reused the dead parent's pid. */
    return parent && parent->start_ticks <= proc->start_ticks ? parent : NULL;
}

bool proc_descends_from(struct proc *proc, const struct proc *ancestor)
{
    while (proc && proc != ancestor)
        proc = proc_parent(proc);
    return proc != NULL;
}

static char *list_children(pid_t pid)
{
    GString *pids = g_string_new(NULL);
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        g_autofree char *name = g_strdup_printf("task/%d/children", *tid), *listed = procfs_read(pid, name);
        g_string_append(pids, listed ?: "");
    }
    return g_string_free(pids, FALSE);
}

GArray *proc_ended_children(struct proc *proc)
{
    GArray *ended = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree char *listed = list_children(proc->pid);
    char *at = listed;
    for (int pid; (pid = (int)strtol(at, &at, 10)) > 0;)
        if (!proc_get(proc->table, pid))
            g_array_append_val(ended, pid);
    return ended;
}

static GPtrArray *children_of_hidden(const struct proc *proc)
{
    GPtrArray *children = g_ptr_array_new();
    g_autoptr(GPtrArray) all = proc_all(proc->table);
    FOR_EACH_PTR (struct proc, other, all)
        if (!other->is_hidden && other->parent_pid == proc->pid)
            g_ptr_array_add(children, other);
    return children;
}

const GPtrArray *proc_children(struct proc *proc)
{
    if (proc->is_hidden && !proc->children)
        proc->children = children_of_hidden(proc);
    if (proc->children)
        return proc->children;
    /* The kernel can skip a child when another is reaped meanwhile, so read until the list is stable. */
    g_autofree char *listed = list_children(proc->pid);
    for (int i = 1; *listed && i < MAX_LISTINGS; i++) {
        g_autofree char *before = listed;
        listed = list_children(proc->pid);
        if (g_str_equal(before, listed))
            break;
    }
    proc->children = g_ptr_array_new();
    g_auto(GStrv) pids = g_strsplit(listed, " ", -1);
    for (char **pid = pids; *pid; pid++) {
        struct proc *child = proc_get(proc->table, strtol(*pid, NULL, 10));
        if (child)
            g_ptr_array_add(proc->children, child);
    }
    g_ptr_array_sort(proc->children, compare_age);
    return proc->children;
}

bool proc_is_fork(struct proc *proc)
{
    struct proc *parent = proc->has_execed ? NULL : proc_parent(proc);
    return parent && g_str_equal(parent->name, proc->name);
}

GStrv proc_environment(struct proc *proc)
{
    if (!proc->environment)
        proc->environment = procfs_read_strings(proc->live_tid, "environ");
    return proc->environment;
}

const char *proc_getenv(struct proc *proc, const char *name)
{
    return g_environ_getenv(proc_environment(proc), name);
}

int proc_getenv_number(struct proc *proc, const char *name)
{
    const char *text = proc_getenv(proc, name);
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &number, NULL) ? (int)number : -1;
}

GStrv proc_arguments(struct proc *proc)
{
    return procfs_read_strings(proc->live_tid, "cmdline");
}

/* Every child of a launcher is matched several times, with one of a few patterns. */
char *proc_match(struct proc *proc, const char *pattern)
{
    static GHashTable *compiled;
    compiled = compiled ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(compiled, pattern))
        g_hash_table_insert(compiled, g_strdup(pattern), g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    if (!proc->command_line) {
        g_auto(GStrv) arguments = proc_arguments(proc);
        proc->command_line = g_strjoinv(" ", arguments);
    }
    g_auto(GStrv) parts = g_regex_split(g_hash_table_lookup(compiled, pattern), proc->command_line, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

char *proc_option(struct proc *proc, const char *option)
{
    g_auto(GStrv) arguments = proc_arguments(proc);
    for (char **argument = arguments; *argument; argument++)
        if (g_str_equal(*argument, option))
            return g_strdup(argument[1]);
    return NULL;
}

char *proc_read(struct proc *proc, const char *name)
{
    return procfs_read(proc->live_tid, name);
}

char *proc_descriptor(struct proc *proc, int fd)
{
    return procfs_fd_target(proc->live_tid, fd);
}

char *proc_find_descriptor(struct proc *proc, const char *prefix)
{
    g_autoptr(GArray) fds = procfs_fds(proc->live_tid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *object = proc_descriptor(proc, *fd);
        if (object && g_str_has_prefix(object, prefix))
            return g_steal_pointer(&object);
    }
    return NULL;
}
