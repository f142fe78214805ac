/* What the recorder tells the compiler. */
#pragma once

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A common call's wrapper takes in every function that it uses, but for those marked with one of these. */
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((noinline, cold))

#define LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)
#define UNLIKELY(condition) __builtin_expect_with_probability(!!(condition), 0, 0.99)

/* Keeps a value in its register, where gcc would rather work it out again, or pass it on unseen. */
#define OPTIMIZER_BARRIER(value) __asm__("" : "+r"(value))

/* Neither fence is an instruction: each only keeps the compiler from moving memory accesses across it.
 *
 * This one is for a signal handler that interrupts the recorder and calls MPI. */
static inline void fence_for_signals(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

/* This one is for the DLL. If it has stopped the thread, it sees stores as a signal handler would. If it has
 * not, x86 still shows them in program order. A processor that reorders stores would need a real fence. */
static inline void fence_for_readers(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}
