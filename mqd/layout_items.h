/* Every offset, size and address that the sources need, each with a recipe for asking the debugger.
 *
 * A recipe is a sum of terms joined by "+", and alternatives are joined by "|". A term is "&symbol" for an
 * address, "#type" for a size, or "type:member.member" for an offset. An empty recipe can only be learned.
 * A learned fact whose recipe starts with "&" must lie in the MPI library itself.
 */
#pragma once

#define SOURCES_INCLUDE_ITEMS
#define NO_ITEMS(ITEM)
#define ITEM_ENUMERATOR(name, query) name,

enum layout_item {
    NO_ITEM,
#define SOURCE(constant, bit, name, items, source) items(ITEM_ENUMERATOR)
#include "mqd/sources.def"
#undef SOURCE
    MPICH_ITEMS(ITEM_ENUMERATOR) OMPI_ITEMS(ITEM_ENUMERATOR) LAYOUT_ITEM_COUNT
};

/* Raise this when a fact changes its meaning or is learned differently, so that it is learned again. */
enum { LAYOUT_VERSION = 4 };
