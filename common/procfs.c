#include "common/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { LINE_BYTES = 512, STATUS_BYTES = 1 << 16 };
enum { STAT_USER_TIME = 14, STAT_KERNEL_TIME = 15, STAT_START_TIME = 22 }; /* numbered as in proc(5) */

/* The kernel gives these files whole in one read. */
static bool read_file(const char *path, char *ret, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd >= 0 ? read(fd, ret, size - 1) : 0;
    if (fd >= 0)
        close(fd);
    ret[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Goes through task/, because a process's own stat sums over all of its threads. */
static bool read_line(pid_t tid, const char *file, char ret[LINE_BYTES])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, file);
    return read_file(path, ret, LINE_BYTES);
}

GArray *procfs_threads(pid_t pid)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t tid = strtol(name, NULL, 10);
        g_array_append_val(tids, tid);
    }
    return tids;
}

char procfs_state(pid_t tid)
{
    char line[LINE_BYTES];
    const char *name_end = read_line(tid, "stat", line) ? strrchr(line, ')') : NULL;
    return name_end && name_end[1] ? name_end[2] : 'X';
}

static uint64_t stat_field(const char *line, int number)
{
    const char *at = strrchr(line, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t procfs_start_time(pid_t tid)
{
    char line[LINE_BYTES];
    read_line(tid, "stat", line);
    return stat_field(line, STAT_START_TIME);
}

struct cpu_ticks procfs_cpu_ticks(pid_t tid)
{
    char line[LINE_BYTES];
    read_line(tid, "stat", line);
    return (struct cpu_ticks){ stat_field(line, STAT_USER_TIME), stat_field(line, STAT_KERNEL_TIME) };
}

static uint64_t number_after(const char *text, const char *label, int base)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

uint64_t procfs_io_bytes(pid_t tid)
{
    char text[LINE_BYTES];
    read_line(tid, "io", text);
    return number_after(text, "rchar:", 10) + number_after(text, "wchar:", 10);
}

int procfs_file_flags(pid_t tid, int descriptor)
{
    char name[32], text[LINE_BYTES];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    read_line(tid, name, text);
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

static void read_status(pid_t tid, char ret[STATUS_BYTES])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    read_file(path, ret, STATUS_BYTES);
}

/* The rest of the status from that line's value on; empty when there is no such line. */
static const char *status_value(const char *status, const char *name)
{
    char label[32];
    int length = snprintf(label, sizeof label, "\n%s:\t", name);
    const char *found = strstr(status, label);
    return found ? found + length : "";
}

char *procfs_status(pid_t tid, const char *name)
{
    char status[STATUS_BYTES];
    read_status(tid, status);
    const char *value = status_value(status, name);
    return *value ? g_strndup(value, strcspn(value, "\n")) : NULL;
}

/* "NSpid" has the thread's id in each namespace, from ours down to its own. */
static pid_t own_tid(const char *status)
{
    const char *ids = status_value(status, "NSpid");
    const char *last = memrchr(ids, '\t', strcspn(ids, "\n"));
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

pid_t procfs_own_tid(pid_t tid)
{
    char status[STATUS_BYTES];
    read_status(tid, status);
    return own_tid(status);
}

struct process_status procfs_process_status(pid_t pid)
{
    char status[STATUS_BYTES];
    read_status(pid, status);
    return (struct process_status){
        .state = *status_value(status, "State") ?: 'X',
        .traced = strtol(status_value(status, "TracerPid"), NULL, 10) != 0,
        .is_dumping_core = *status_value(status, "CoreDumping") == '1',
        .has_own_pids = own_tid(status) != 0,
        .library_kb = strtoull(status_value(status, "VmLib"), NULL, 10),
    };
}

struct thread_usage procfs_usage(pid_t tid)
{
    struct thread_usage usage = { 0 };
    char line[LINE_BYTES];
    if (read_line(tid, "schedstat", line)) {
        char *at = line;
        usage.cpu_ns = strtoull(at, &at, 10);
        usage.queued_ns = strtoull(at, &at, 10);
        usage.turns = strtoull(at, NULL, 10);
    }
    return usage;
}

/* Some kernels keep no scheduler statistics. */
uint64_t procfs_switches(pid_t tid, struct thread_usage usage)
{
    if (usage.turns > 0)
        return usage.turns;
    char status[STATUS_BYTES];
    read_status(tid, status);
    return number_after(status, "\nvoluntary_ctxt_switches:", 10);
}

struct signal_masks procfs_signals(pid_t tid)
{
    const uint64_t by_default = (1 << SIGCHLD | 1 << SIGCONT | 1 << SIGURG | 1 << SIGWINCH) >> 1;
    char status[STATUS_BYTES];
    read_status(tid, status);
    return (struct signal_masks){
        .pending = number_after(status, "\nShdPnd:", 16) & ~number_after(status, "\nSigBlk:", 16),
        .ignored =
            number_after(status, "\nSigIgn:", 16) | (by_default & ~number_after(status, "\nSigCgt:", 16)),
    };
}

/* The line is "running", or a call's number, perhaps its arguments, then sp and pc. */
bool procfs_syscall(pid_t tid, struct syscall_state *ret)
{
    char line[LINE_BYTES];
    if (!read_line(tid, "syscall", line) || line[0] == 'r')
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

static const char *denial_cause(pid_t pid)
{
    g_autofree char *uids = procfs_status(pid, "Uid");
    if (uids && geteuid() != 0 && strtoul(uids, NULL, 10) != geteuid())
        return "it belongs to another user; run mpiwhy as that user or as root";
    g_autofree char *scope = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    if (scope && scope[0] == '3')
        return "kernel.yama.ptrace_scope is 3, which forbids all debugging until the next boot";
    if (scope && scope[0] == '2' && geteuid() != 0)
        return "kernel.yama.ptrace_scope is 2; run mpiwhy as root";
    if (scope && scope[0] == '1' && geteuid() != 0)
        return "kernel.yama.ptrace_scope is 1; start the job with `mpiwhy run`, run mpiwhy as root, or "
               "`sudo sysctl kernel.yama.ptrace_scope=0`";
    return "the kernel refuses ptrace; run mpiwhy as root, and give a container CAP_SYS_PTRACE";
}

const char *ptrace_denied_reason(pid_t pid)
{
    g_autofree char *text = g_strconcat("no permission to inspect the process: ", denial_cause(pid), NULL);
    return g_intern_string(text);
}
