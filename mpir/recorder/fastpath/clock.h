/* Reads CLOCK_MONOTONIC_COARSE in nanoseconds, faster than clock_gettime does.
 *
 * The kernel keeps that clock in a page that every process can read, but at no documented place. So we trust
 * the page only while it holds exactly what clock_gettime last returned. */
#pragma once

#include "mpir/recorder/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

extern HIDDEN const struct timespec *clock_kernel_copy;
extern HIDDEN _Atomic uint64_t clock_latest;

/* Finds the clock in the kernel's page. Until then, or if it fails, every reading calls libc. */
void clock_init(void);

COLD uint64_t clock_read(void);

static inline uint64_t clock_nanoseconds(const struct timespec *time)
{
    return (uint64_t)time->tv_sec * 1000000000 + time->tv_nsec;
}

/* Returns true if the clock still reads `earlier`, a previous reading. False does not prove that it has
 * ticked. */
static inline bool clock_is_still(uint64_t earlier)
{
    atomic_signal_fence(memory_order_seq_cst); /* the kernel writes the page behind the compiler's back */
    return LIKELY(clock_nanoseconds(clock_kernel_copy) == earlier);
}

static inline uint64_t clock_now(void)
{
    uint64_t latest = atomic_load_explicit(&clock_latest, memory_order_relaxed);
    return clock_is_still(latest) ? latest : clock_read();
}
