/* Attributes, hints and fences for the compiler. */
#pragma once

#include <stdatomic.h>

enum { CACHE_LINE_BYTES = 64 };

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The wrapper of a COMMON call inlines every function that it uses, except those with these marks. */
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((noinline, cold))

#define LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)
#define UNLIKELY(condition) __builtin_expect_with_probability(!!(condition), 0, 0.99)

/* Hides a value's origin from gcc, which then keeps it in a register instead of computing it again. */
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
