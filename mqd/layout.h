/* The facts that are known about one rank's libraries. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/layout_items.h"

/* Finds the MPI library. No profiler or preload has a reason to define it. */
#define MPI_ANCHOR "PMPI_Get_library_version"

struct layout {
    bool known[FACT_COUNT];
    uint64_t value[FACT_COUNT];
};

const char *fact_name(enum fact fact);
bool fact_is_address(enum fact fact);

void layout_set(struct layout *layout, enum fact fact, uint64_t value);

/* Whether every fact from `first` to `last` is known. */
bool layout_has(const struct layout *layout, enum fact first, enum fact last);

/* Adds what the debugger's symbols and types tell. */
void layout_ask_debugger(struct layout *layout, const struct target *target);

/* Fills in what is still unknown from a learned layout, whose addresses count from `anchor`. */
void layout_add_learned(struct layout *layout, const struct layout *learned, uint64_t anchor);
