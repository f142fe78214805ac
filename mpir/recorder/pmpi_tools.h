/* A profiler that is preloaded ahead of us stands between the user's line and our wrappers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The addresses that its library spans. All zeroes for none. */
struct pmpi_tool {
    uintptr_t start, end;
};

/* The library that takes a call's MPI_ name before we do. `symbol` is that name or the PMPI_ one. */
struct pmpi_tool pmpi_tool_ahead_of(const char *symbol);

static inline bool pmpi_tool_contains(struct pmpi_tool profiler, const void *address)
{
    return (uintptr_t)address >= profiler.start && (uintptr_t)address < profiler.end;
}

/* Unwinds to where the profiler was called. Gives `return_address` back if it cannot. */
void *pmpi_tool_caller(struct pmpi_tool profiler, void *return_address);
