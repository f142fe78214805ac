/* The layout items: every offset, size and address that the sources need. Each has a query, by which it is
 * looked up in the debugger's symbols and DWARF.
 *
 * A query is a sum of terms joined by "+", and alternatives are joined by "|". A term is "&symbol" for an
 * address, "#type" for a size, or "type:member.member" for an offset. An item with an empty query can only be
 * learned. A learned item whose query starts with "&" must lie in the MPI library itself.
 *
 * In the lists of items, an empty line ends a range that is used only if all of it is known. */
#pragma once

#define SOURCES_INCLUDE_ITEMS
#define NO_ITEMS(ITEM)
#define ITEM_ENUMERATOR(name, query) name,

enum layout_item {
    NO_ITEM,
#define MQSX_SOURCE(constant, bit, name, items, source) items(ITEM_ENUMERATOR)
#include "mqd/sources.def"
#undef MQSX_SOURCE
    MPICH_ITEMS(ITEM_ENUMERATOR) OMPI_ITEMS(ITEM_ENUMERATOR) LAYOUT_ITEM_COUNT
};

/* Raise this when an item changes its meaning or is learned differently, so that cached layouts are learned
 * again. Adding or renaming an item has that effect anyway, because the cache key includes the names. */
enum { LAYOUT_VERSION = 4 };
