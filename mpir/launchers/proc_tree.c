#include "mpir/launchers/proc_tree.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define PF_FORKNOEXEC 0x40
#define MAX_LISTINGS 8

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum { STAT_STATE, STAT_PARENT, STAT_SESSION = 3, STAT_FLAGS = 6, STAT_START = 19 };

struct proc_table {
    GHashTable *by_pid;
    struct proc *last_mpi_process;
};

static void proc_free(void *data)
{
    struct proc *proc = data;
    g_free(proc->executable);
    g_free(proc->name);
    g_free(proc->directory);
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

struct proc **proc_table_last_mpi_process(struct proc_table *table)
{
    return &table->last_mpi_process;
}

static char *read_file(const char *directory, const char *name, gsize *ret_length)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *contents;
    return g_file_get_contents(path, &contents, ret_length, NULL) ? contents : NULL;
}

static GStrv read_strings(const char *directory, const char *name)
{
    gsize length = 0;
    g_autofree char *contents = read_file(directory, name, &length);
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (gsize at = 0; contents && at < length; at += strlen(contents + at) + 1)
        g_strv_builder_add(strings, contents + at);
    return g_strv_builder_end(strings);
}

static long status_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

/* The name is free text between parentheses, so the fields begin after the last one. */
static GStrv read_stat(const char *directory, char **ret_name)
{
    g_autofree char *stat = read_file(directory, "stat", NULL);
    const char *open = stat ? strchr(stat, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close || !close[1])
        return NULL;
    g_auto(GStrv) fields = g_strsplit(close + 2, " ", STAT_START + 2);
    if (g_strv_length(fields) <= STAT_START)
        return NULL;
    if (ret_name)
        *ret_name = g_strndup(open + 1, close - open - 1);
    return g_steal_pointer(&fields);
}

static bool has_ended(GStrv stat)
{
    return !stat || strchr("ZX", stat[STAT_STATE][0]);
}

/* A process outlives its first thread, but then shows its memory only through the others. */
static char *live_thread_directory(const char *directory)
{
    g_autofree char *tasks = g_build_filename(directory, "task", NULL);
    g_autoptr(GDir) threads = g_dir_open(tasks, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(tasks, thread, NULL);
        g_auto(GStrv) stat = read_stat(path, NULL);
        if (!has_ended(stat))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static void read_executable(struct proc *proc)
{
    g_autofree char *link = g_build_filename(proc->directory, "exe", NULL);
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

static struct proc *proc_new(struct proc_table *table, pid_t pid, uid_t uid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    g_autofree char *name = NULL;
    g_auto(GStrv) stat = read_stat(directory, &name);
    if (!stat)
        return NULL;
    char *live = has_ended(stat) ? live_thread_directory(directory) : g_steal_pointer(&directory);
    if (!live)
        return NULL;
    struct proc *proc = g_new(struct proc, 1);
    *proc = (struct proc){
        .table = table,
        .pid = pid,
        .parent_pid = strtol(stat[STAT_PARENT], NULL, 10),
        .session = strtol(stat[STAT_SESSION], NULL, 10),
        .uid = uid,
        .start_ticks = strtoull(stat[STAT_START], NULL, 10),
        .is_stopped = stat[STAT_STATE][0] == 'T',
        .has_execed = !(strtoul(stat[STAT_FLAGS], NULL, 10) & PF_FORKNOEXEC),
        .name = g_steal_pointer(&name),
        .directory = live,
    };
    read_executable(proc);
    return proc;
}

/* NULL if there is no such process. A signal's refusal shows one that /proc does not. */
static struct proc *get_hidden(struct proc_table *table, pid_t pid)
{
    if (kill(pid, 0) == 0 || errno != EPERM)
        return NULL;
    struct proc *proc = g_new(struct proc, 1);
    *proc = (struct proc){ .table = table,
                           .pid = pid,
                           .parent_pid = pid > 1,
                           .has_execed = true,
                           .denied = true,
                           .is_hidden = true,
                           .name = g_strdup(""),
                           .directory = g_strdup_printf("/proc/%d", pid) };
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), proc);
    return proc;
}

struct proc *proc_get(struct proc_table *table, pid_t pid)
{
    struct proc *proc = g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
    if (proc || pid <= 0)
        return proc;
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    g_autofree char *status = read_file(directory, "status", NULL);
    if (!status)
        return get_hidden(table, pid);
    pid_t process = status_number(status, "\nTgid:");
    if (process != pid)
        return proc_get(table, process);
    proc = proc_new(table, pid, status_number(status, "\nUid:"));
    if (!proc)
        return NULL;
    proc->library_kb = status_number(status, "\nVmLib:");
    proc->is_threaded = status_number(status, "\nThreads:") > 1;
    proc->is_traced = status_number(status, "\nTracerPid:") > 0;
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), proc);
    return proc;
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
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        struct proc *proc = proc_get(table, strtol(entry, NULL, 10));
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
    /* A younger one has only been given the dead parent's pid. */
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
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(tasks, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *directory = g_build_filename(tasks, thread, NULL);
        g_autofree char *listed = read_file(directory, "children", NULL);
        g_string_append(pids, listed ?: "");
    }
    return g_string_free(pids, FALSE);
}

static GPtrArray *children_of_hidden(const struct proc *proc)
{
    GPtrArray *children = g_ptr_array_new();
    g_autoptr(GPtrArray) all = proc_all(proc->table);
    for (guint i = 0; i < all->len; i++) {
        struct proc *other = all->pdata[i];
        if (!other->is_hidden && other->parent_pid == proc->pid)
            g_ptr_array_add(children, other);
    }
    return children;
}

const GPtrArray *proc_children(struct proc *proc)
{
    if (proc->is_hidden && !proc->children)
        proc->children = children_of_hidden(proc);
    if (proc->children)
        return proc->children;
    /* The kernel can skip a living child when another is reaped during the read. */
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
        proc->environment = read_strings(proc->directory, "environ");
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
    return read_strings(proc->directory, "cmdline");
}

char *proc_match(struct proc *proc, const char *pattern)
{
    g_auto(GStrv) arguments = proc_arguments(proc);
    g_autofree char *line = g_strjoinv(" ", arguments);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, line, G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

char *proc_option(struct proc *proc, const char *option)
{
    g_auto(GStrv) arguments = proc_arguments(proc);
    for (char **argument = arguments; *argument; argument++) {
        if (g_str_equal(*argument, option))
            return g_strdup(argument[1]);
    }
    return NULL;
}

char *proc_read(struct proc *proc, const char *name)
{
    return read_file(proc->directory, name, NULL);
}

char *proc_descriptor(struct proc *proc, const char *number)
{
    g_autofree char *link = g_build_filename(proc->directory, "fd", number, NULL);
    return g_file_read_link(link, NULL);
}

char *proc_find_descriptor(struct proc *proc, const char *prefix)
{
    g_autofree char *directory = g_build_filename(proc->directory, "fd", NULL);
    g_autoptr(GDir) numbers = g_dir_open(directory, 0, NULL);
    for (const char *number; numbers && (number = g_dir_read_name(numbers));) {
        g_autofree char *held = proc_descriptor(proc, number);
        if (held && g_str_has_prefix(held, prefix))
            return g_steal_pointer(&held);
    }
    return NULL;
}

bool proc_has_open(struct proc *proc, const char *object)
{
    g_autofree char *held = proc_find_descriptor(proc, object);
    return held;
}
