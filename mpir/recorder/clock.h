/* CLOCK_MONOTONIC_COARSE in nanoseconds, for a tenth of what clock_gettime costs.
 *
 * The kernel keeps that clock in a page that every process can read, at no documented place. So the page is
 * believed only while it holds exactly what clock_gettime said last. */
#pragma once

#include "mpir/recorder/compiler.h"

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

extern HIDDEN struct clock {
    const volatile struct timespec *_Atomic kernels;
    _Atomic uint64_t latest;
} coarse_clock;

/* Looks for the kernel's page. Until then, and where there is none, every reading asks libc. */
void clock_start(void);

RARE uint64_t clock_ask(void);

static inline uint64_t clock_nanoseconds(const volatile struct timespec *time)
{
    return (uint64_t)time->tv_sec * 1000000000 + time->tv_nsec;
}

static inline uint64_t clock_now(void)
{
    uint64_t now = clock_nanoseconds(atomic_load_explicit(&coarse_clock.kernels, memory_order_relaxed));
    return now == atomic_load_explicit(&coarse_clock.latest, memory_order_relaxed) ? now : clock_ask();
}
