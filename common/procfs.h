/* What /proc says about a thread. Any thread's id serves as a directory name there. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The process's thread ids, the main one first. Empty when it is gone. */
GArray *procfs_threads(pid_t pid);

/* The letter that ps shows, or 'X' when the thread is gone. */
char procfs_state(pid_t tid);

/* The text after "NAME:" in the thread's status, or NULL. The caller frees it. */
char *procfs_status(pid_t tid, const char *name);

/* When the thread started, in clock ticks since boot; 0 when it is gone. An exec keeps it. */
uint64_t procfs_start_time(pid_t tid);

struct process_status {
    char state; /* of the main thread */
    bool traced;
    bool is_dumping_core;
    bool has_own_pids; /* it is in a pid namespace below ours */
    uint64_t library_kb; /* of code, but for the executable's */
};

struct process_status procfs_process_status(pid_t pid);

/* The id by which the thread knows itself, in a pid namespace below ours; otherwise 0. */
pid_t procfs_own_tid(pid_t tid);

struct thread_usage {
    uint64_t cpu_ns;
    uint64_t queued_ns; /* spent waiting for a CPU */
    uint64_t turns; /* how often it was given a CPU */
};

struct thread_usage procfs_usage(pid_t tid);

/* A count that moves whenever the thread sleeps anew. `usage` is its latest. */
uint64_t procfs_switches(pid_t tid, struct thread_usage usage);

struct cpu_ticks {
    uint64_t user, kernel;
};

struct cpu_ticks procfs_cpu_ticks(pid_t tid);

/* What the thread's finished reads and writes have moved. */
uint64_t procfs_io_bytes(pid_t tid);

/* Signal n is bit n - 1. */
struct signal_masks {
    uint64_t pending; /* for the whole process, and not blocked by this thread */
    uint64_t ignored; /* on request or by default */
};

struct signal_masks procfs_signals(pid_t tid);

/* As F_GETFL gives them. */
int procfs_file_flags(pid_t tid, int descriptor);

/* Such as SOCK_STREAM; 0 when unknown. */
int procfs_unix_socket_type(pid_t tid, uint64_t inode);

enum { NO_SYSTEM_CALL = -1 };

struct syscall_state {
    long call;
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
};

/* Where a thread that is not running entered the kernel. Does not disturb it. */
bool procfs_syscall(pid_t tid, struct syscall_state *ret);

/* Why we may not inspect the process, and the cure. Interned. */
const char *ptrace_denied_reason(pid_t pid);
