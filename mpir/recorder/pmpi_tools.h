/* A profiler that is preloaded ahead of us stands between the user's line and our wrappers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The addresses that its library spans. All zeroes for none. */
struct profiler {
    uintptr_t start, end;
};

/* The library that takes a call's MPI_ name before we do. `symbol` is that name or the PMPI_ one. */
struct profiler profiler_ahead_of(const char *symbol);

static inline bool profiler_holds(struct profiler profiler, const void *address)
{
    return (uintptr_t)address >= profiler.start && (uintptr_t)address < profiler.end;
}

/* Unwinds to where the profiler was called. Gives `return_address` back if it cannot. */
void *profiler_caller(struct profiler profiler, void *return_address);
