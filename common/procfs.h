/* The one parser of /proc. A function that takes a `tid` also takes a pid, which names the main thread.
 * The recorder and the DLL cannot use it, since they link only libc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The contents of /proc/TID/`name`, or the target of that link. NULL on failure. The caller frees them. */
char *procfs_read(pid_t tid, const char *name);
char *procfs_read_link(pid_t tid, const char *name);

/* The strings of a file such as "cmdline" or "environ". Empty on failure. */
GStrv procfs_read_strings(pid_t tid, const char *name);

/* These return arrays of int, which are empty when the process is gone. The main thread comes first. */
GArray *procfs_processes(void);
GArray *procfs_threads(pid_t pid);
GArray *procfs_fds(pid_t tid);
GArray *procfs_own_fds(void);

/* One thread's "stat" file. */
struct procfs_stat {
    char state; /* the letter that ps shows, or 'X' when the thread is gone */
    char name[64];
    pid_t parent, session;
    bool has_execed; /* since it was forked */
    uint64_t user_ticks, kernel_ticks;
    uint64_t start_ticks; /* since boot; an exec keeps it */
    int wait_status; /* of a zombie, as waitpid gives it; 0 for those who may not read it */
};

struct procfs_stat procfs_stat(pid_t tid);

char procfs_state(pid_t tid);

/* Whether the thread has ended, reaped or not. */
bool procfs_state_is_ended(char state);
bool procfs_has_ended(pid_t tid);

/* One thread's "status" file. */
struct process_status {
    char state; /* as in struct procfs_stat */
    pid_t pid; /* of the thread's process; 0 when the file cannot be read */
    pid_t own_tid; /* the id by which the thread knows itself in a pid namespace below ours; otherwise 0 */
    pid_t tracer; /* 0 for none */
    uid_t uids[4]; /* real, effective, saved and file system */
    int thread_count;
    bool is_dumping_core;
    uint64_t library_kb; /* of mapped code, without the executable's */
    uint64_t voluntary_switches;
    uint64_t pending_signals; /* of the process, less those that this thread blocks. Signal n is bit n - 1 */
    uint64_t blocked_signals;
    uint64_t ignored_signals; /* on request or by default */
};

struct process_status procfs_status(pid_t tid);

/* An inspection reads each thread's "schedstat" and "syscall" many times, and opening one costs five times as
 * much as reading it. While this is on, the calling thread keeps them open, if descriptors are plentiful. */
void procfs_keep_files_open(bool keep);

/* One thread's "schedstat" file. */
struct thread_usage {
    uint64_t cpu_ns;
    uint64_t run_delay_ns; /* spent waiting for a CPU */
    uint64_t timeslices; /* how often it was given a CPU */
};

struct thread_usage procfs_usage(pid_t tid);

/* A count that changes whenever the thread goes to sleep again. `usage` must be the thread's latest. */
uint64_t procfs_switches(pid_t tid, struct thread_usage usage);

/* How many bytes the thread's finished reads and writes have moved. */
uint64_t procfs_io_bytes(pid_t tid);

/* What a descriptor's link says, such as a path or "pipe:[1234]". NULL on failure. The caller frees it. */
char *procfs_fd_target(pid_t tid, int fd);

/* The text of its file in fdinfo, which is empty on failure. The caller frees it. */
char *procfs_fd_info(pid_t tid, int fd);

/* The descriptor's flags, as F_GETFL gives them. */
int procfs_file_flags(pid_t tid, int fd);

/* A type such as SOCK_STREAM, or 0 when unknown. */
int procfs_unix_socket_type(pid_t tid, uint64_t inode);

enum { NO_SYSTEM_CALL = -1 };

/* One thread's "syscall" file: where it entered the kernel. */
struct syscall_state {
    long call;
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
};

/* False for a thread that is running. Reading this does not disturb the thread. */
bool procfs_syscall(pid_t tid, struct syscall_state *ret);
