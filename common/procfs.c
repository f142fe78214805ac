#include "common/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LINE_BYTES = 1024, STATUS_BYTES = 1 << 16, MAX_KEPT_FD = 512, PF_FORKNOEXEC = 0x40 };

static char *read_contents(pid_t tid, const char *name, gsize *length_ret)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    char *contents;
    return g_file_get_contents(path, &contents, length_ret, NULL) ? contents : NULL;
}

char *procfs_read(pid_t tid, const char *name)
{
    return read_contents(tid, name, NULL);
}

char *procfs_read_link(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    return g_file_read_link(path, NULL);
}

GStrv procfs_read_strings(pid_t tid, const char *name)
{
    gsize length = 0;
    g_autofree char *contents = read_contents(tid, name, &length);
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (gsize at = 0; contents && at < length; at += strlen(contents + at) + 1)
        g_strv_builder_add(strings, contents + at);
    return g_strv_builder_end(strings);
}

static GArray *list_numbers(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(numbers, &(int){ (int)strtol(name, NULL, 10) }, 1);
    return numbers;
}

GArray *procfs_processes(void)
{
    return list_numbers("/proc");
}

GArray *procfs_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return list_numbers(path);
}

GArray *procfs_fds(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", tid);
    return list_numbers(path);
}

GArray *procfs_own_fds(void)
{
    return list_numbers("/proc/self/fd");
}

/* It goes through task/, because a process's own files sum over all of its threads. */
static int open_thread_file(pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* For the small files that are read while ranks are stopped: the kernel gives each in one read. */
static bool read_from_start(int fd, char *ret, size_t size)
{
    ssize_t length = fd >= 0 ? pread(fd, ret, size - 1, 0) : 0;
    ret[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool read_thread_file(pid_t tid, const char *name, char *ret, size_t size)
{
    int fd = open_thread_file(tid, name);
    bool is_read = read_from_start(fd, ret, size);
    if (fd >= 0)
        close(fd);
    return is_read;
}

enum scheduling_file { FILE_SCHEDSTAT, FILE_SYSCALL };

static _Thread_local struct {
    GHashTable *by_thread[2]; /* for each enum scheduling_file, a thread's id to a descriptor; or NULL */
    int fd_limit;
} kept;

static void close_kept(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

void procfs_keep_files_open(bool keep)
{
    struct rlimit limit;
    kept.fd_limit = keep && getrlimit(RLIMIT_NOFILE, &limit) == 0 ? MIN(limit.rlim_cur / 4, MAX_KEPT_FD) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kept.by_thread); i++) {
        g_clear_pointer(&kept.by_thread[i], g_hash_table_unref);
        kept.by_thread[i] = keep ? g_hash_table_new_full(NULL, NULL, NULL, close_kept) : NULL;
    }
}

/* A kept file stays with its thread, so after a failure the id may be another's, as after an exec. */
static bool read_scheduling_file(pid_t tid, enum scheduling_file file, char line[LINE_BYTES])
{
    GHashTable *table = kept.by_thread[file];
    void *known;
    if (table && g_hash_table_lookup_extended(table, GINT_TO_POINTER(tid), NULL, &known)) {
        if (read_from_start(GPOINTER_TO_INT(known), line, LINE_BYTES))
            return true;
        g_hash_table_remove(table, GINT_TO_POINTER(tid));
    }
    int fd = open_thread_file(tid, file == FILE_SCHEDSTAT ? "schedstat" : "syscall");
    bool is_read = read_from_start(fd, line, LINE_BYTES);
    if (is_read && fd < kept.fd_limit)
        g_hash_table_insert(table, GINT_TO_POINTER(tid), GINT_TO_POINTER(fd));
    else if (fd >= 0)
        close(fd);
    return is_read;
}

/* The name is free text between parentheses, so the fields begin after the last one. */
struct procfs_stat procfs_stat(pid_t tid)
{
    /* The fields are numbered as in proc(5). */
    enum {
        PARENT = 4,
        SESSION = 6,
        FLAGS = 9,
        USER_TIME = 14,
        KERNEL_TIME = 15,
        START_TIME = 22,
        EXIT_CODE = 52
    };
    char line[LINE_BYTES];
    read_thread_file(tid, "stat", line, sizeof line);
    char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || !name_end || strlen(name_end) < strlen(") S"))
        return (struct procfs_stat){ .state = 'X' };
    uint64_t fields[EXIT_CODE + 1];
    char *at = name_end + strlen(") S");
    for (int i = PARENT; i <= EXIT_CODE; i++)
        fields[i] = strtoull(at, &at, 10);
    struct procfs_stat stat = { .state = name_end[2],
                                .parent = (pid_t)fields[PARENT],
                                .session = (pid_t)fields[SESSION],
                                .has_execed = !(fields[FLAGS] & PF_FORKNOEXEC),
                                .user_ticks = fields[USER_TIME],
                                .kernel_ticks = fields[KERNEL_TIME],
                                .start_ticks = fields[START_TIME],
                                .wait_status = (int)fields[EXIT_CODE] };
    *name_end = '\0';
    g_strlcpy(stat.name, name + 1, sizeof stat.name);
    return stat;
}

char procfs_state(pid_t tid)
{
    return procfs_stat(tid).state;
}

bool procfs_state_is_ended(char state)
{
    return strchr("ZX", state);
}

bool procfs_has_ended(pid_t tid)
{
    return procfs_state_is_ended(procfs_state(tid));
}

/* The rest of the text from the label's value on, or "" when there is no such label. */
static const char *text_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static uint64_t number_after(const char *text, const char *label, int base)
{
    return strtoull(text_after(text, label), NULL, base);
}

struct process_status procfs_status(pid_t tid)
{
    const uint64_t ignored_by_default = (1 << SIGCHLD | 1 << SIGCONT | 1 << SIGURG | 1 << SIGWINCH) >> 1;
    char text[STATUS_BYTES];
    read_thread_file(tid, "status", text, sizeof text);
    /* "NSpid" has the thread's id in each namespace, from ours down to its own. */
    const char *ids = text_after(text, "\nNSpid:\t"), *own_id = memrchr(ids, '\t', strcspn(ids, "\n"));
    struct process_status status = {
        .state = *text_after(text, "\nState:\t") ?: 'X',
        .pid = (pid_t)number_after(text, "\nTgid:", 10),
        .own_tid = own_id ? (pid_t)strtol(own_id, NULL, 10) : 0,
        .tracer = (pid_t)number_after(text, "\nTracerPid:", 10),
        .thread_count = (int)number_after(text, "\nThreads:", 10),
        .is_dumping_core = number_after(text, "\nCoreDumping:", 10),
        .library_kb = number_after(text, "\nVmLib:", 10),
        .voluntary_switches = number_after(text, "\nvoluntary_ctxt_switches:", 10),
        .pending_signals = number_after(text, "\nShdPnd:", 16) & ~number_after(text, "\nSigBlk:", 16),
        .blocked_signals = number_after(text, "\nSigBlk:", 16),
        .ignored_signals =
            number_after(text, "\nSigIgn:", 16) | (ignored_by_default & ~number_after(text, "\nSigCgt:", 16)),
    };
    char *at = (char *)text_after(text, "\nUid:");
    for (size_t i = 0; i < G_N_ELEMENTS(status.uids); i++)
        status.uids[i] = strtoul(at, &at, 10);
    return status;
}

struct thread_usage procfs_usage(pid_t tid)
{
    char line[LINE_BYTES], *at = line;
    read_scheduling_file(tid, FILE_SCHEDSTAT, line);
    struct thread_usage usage = { .cpu_ns = strtoull(at, &at, 10) };
    usage.run_delay_ns = strtoull(at, &at, 10);
    usage.timeslices = strtoull(at, NULL, 10);
    return usage;
}

/* Some kernels keep no scheduler statistics. */
uint64_t procfs_switches(pid_t tid, struct thread_usage usage)
{
    return usage.timeslices ?: procfs_status(tid).voluntary_switches;
}

uint64_t procfs_io_bytes(pid_t tid)
{
    char text[LINE_BYTES];
    read_thread_file(tid, "io", text, sizeof text);
    return number_after(text, "rchar:", 10) + number_after(text, "wchar:", 10);
}

char *procfs_fd_target(pid_t tid, int fd)
{
    g_autofree char *name = g_strdup_printf("fd/%d", fd);
    return procfs_read_link(tid, name);
}

char *procfs_fd_info(pid_t tid, int fd)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
    return procfs_read(tid, name) ?: g_strdup("");
}

int procfs_file_flags(pid_t tid, int fd)
{
    char name[32], text[LINE_BYTES];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    read_thread_file(tid, name, text, sizeof text);
    return (int)number_after(text, "flags:", 8);
}

/* A line has the socket's address, references, protocol, flags, type, state and inode. */
int procfs_unix_socket_type(pid_t tid, uint64_t inode)
{
    char line[LINE_BYTES], type[8], number[24];
    snprintf(line, sizeof line, "/proc/%d/net/unix", tid);
    FILE *table = fopen(line, "re");
    bool found = false;
    while (table && !found && fgets(line, sizeof line, table))
        found = sscanf(line, "%*s %*s %*s %*s %7s %*s %23s", type, number) == 2 &&
                strtoull(number, NULL, 10) == inode;
    if (table)
        fclose(table);
    return found ? (int)strtol(type, NULL, 16) : 0;
}

/* The line is "running", or a call's number, perhaps its arguments, then sp and pc. */
bool procfs_syscall(pid_t tid, struct syscall_state *ret)
{
    char line[LINE_BYTES];
    if (!read_scheduling_file(tid, FILE_SYSCALL, line) || line[0] == 'r')
        return false;
    char *at;
    *ret = (struct syscall_state){ .call = strtol(line, &at, 10) };
    for (size_t i = 0; at[0] == ' ' && at[1] == '0'; i++) {
        ret->sp = ret->pc;
        ret->pc = strtoull(at, &at, 16);
        if (i < G_N_ELEMENTS(ret->arguments))
            ret->arguments[i] = ret->pc;
    }
    return ret->sp != 0;
}
