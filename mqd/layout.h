/* The facts that are known about one rank's libraries. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/layout_items.h"

/* Finds the MPI library. No profiler or preload has a reason to define it. */
#define MPI_ANCHOR "PMPI_Get_library_version"

struct layout {
    bool known[LAYOUT_ITEM_COUNT];
    uint64_t value[LAYOUT_ITEM_COUNT];
};

const char *layout_item_name(enum layout_item item);
bool layout_item_is_address(enum layout_item item);

void layout_set(struct layout *layout, enum layout_item item, uint64_t value);

/* Whether every fact from `first` to `last` is known. */
bool layout_has(const struct layout *layout, enum layout_item first, enum layout_item last);

/* Adds what the debugger's symbols and types tell. */
void layout_query_debugger(struct layout *layout, const struct debuggee *debuggee);

/* Fills in what is still unknown from a learned layout, whose addresses count from `anchor`. */
void layout_add_learned(struct layout *layout, const struct layout *learned, uint64_t anchor);
