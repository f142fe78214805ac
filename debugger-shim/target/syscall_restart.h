/* A ptrace stop interrupts a system call as a signal would: the call may fail with EINTR, or return a short
 * count. This finds the calls that make up for that, so that the program sees no difference. */
#pragma once

#include "common/procfs.h"

#include <sys/user.h>

/* The kernel's internal error codes, which a tracer sees in place of a result. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

/* Whether the kernel resumes a sleep in this call exactly. Others may fail, or return a short count. */
bool syscall_resumes_exactly(long call);

/* Whether a thread that sleeps in this call may have moved only part of its data. */
bool syscall_may_be_partial(const struct syscall_state *entry);

/* Whether a stopped thread's call failed with EINTR, and can be made again. */
bool syscall_needs_restart(const struct user_regs_struct *registers);

/* The part of a transfer that a stop has left undone. */
struct remainder {
    pid_t tid;
    struct user_regs_struct original; /* the registers when the program's call returned */
    uint64_t done, goal; /* in bytes, messages or events; at the goal, the call would have returned */
    bool is_repeat; /* the call has consumed nothing, so it is simply made again */

    /* The call that moves one piece, and which arguments change from piece to piece; -1 for none. */
    long call;
    uint64_t arguments[6];
    int buffer_at, length_at, offset_at, min_count_at;
    size_t unit_bytes;

    /* The current piece, the bytes before it, and the program's iovecs after it. */
    uint64_t base, length, before;
    uint64_t vector, vector_count;
};

/* For a thread that the caller traces and has stopped. False unless its call has come back short where it
 * would otherwise have gone on. */
bool remainder_find(pid_t tid, const struct user_regs_struct *registers, struct remainder *ret);

/* The registers with which the thread makes the next call. False when `done` has reached the end. */
bool remainder_next(struct remainder *remainder, struct user_regs_struct *ret);

/* Adds that call's result. True if it has made progress, so that there may be another piece. */
bool remainder_add_result(struct remainder *remainder, long result);
