/* A layout holds the offsets, sizes and addresses that are known for one rank's libraries. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/layout_items.h"

/* The symbol by which the MPI library is found. No profiler or preloaded library has a reason to define
 * it. */
#define MPI_ANCHOR "PMPI_Get_library_version"

struct layout {
    bool known[LAYOUT_ITEM_COUNT];
    uint64_t value[LAYOUT_ITEM_COUNT];
};

const char *layout_item_name(enum layout_item item);
bool layout_item_is_address(enum layout_item item);

void layout_set(struct layout *layout, enum layout_item item, uint64_t value);

/* Whether every item from `first` to `last` is known. */
bool layout_has(const struct layout *layout, enum layout_item first, enum layout_item last);

/* Adds the items that the debugger's symbols and types provide. */
void layout_query_debugger(struct layout *layout, const struct debuggee *debuggee);

/* Fills in the unknown items from a learned layout, whose addresses are relative to `anchor`. */
void layout_add_learned(struct layout *layout, const struct layout *learned, uint64_t anchor);
