/* Finds the user's line when a PMPI tool, such as a profiler, is preloaded ahead of the recorder, and so is
 * the caller of our wrappers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The address range of the tool's library, or zeroes if there is no tool. */
struct pmpi_tool {
    uintptr_t start, end;
};

/* Finds the library that defines a call's MPI_ name ahead of us. `symbol` is that name or the PMPI_ one. */
struct pmpi_tool pmpi_tool_ahead_of(const char *symbol);

static inline bool pmpi_tool_contains(struct pmpi_tool profiler, const void *address)
{
    return (uintptr_t)address >= profiler.start && (uintptr_t)address < profiler.end;
}

/* Unwinds to where the tool was called. Returns `return_address` if it cannot. */
void *pmpi_tool_caller(struct pmpi_tool profiler, void *return_address);
