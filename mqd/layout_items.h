/* Every offset, size and address that the sources need, each with a recipe for asking the debugger.
 *
 * A recipe is a sum of terms joined by "+", and alternatives are joined by "|". A term is "&symbol" for an
 * address, "#type" for a size, or "type:member.member" for an offset. An empty recipe can only be learned.
 * A learned fact whose recipe starts with "&" must lie in the MPI library itself.
 */
#pragma once

#include "mqd/sources/mpich_layout.h"
#include "mqd/sources/ompi_layout.h"
#include "mqd/sources/ucx_layout.h"

#define ALL_ITEMS(ITEM) UCX_ITEMS(ITEM) MPICH_ITEMS(ITEM) OMPI_ITEMS(ITEM)

#define ITEM_ENUMERATOR(name, query) name,
enum layout_item { NO_ITEM, ALL_ITEMS(ITEM_ENUMERATOR) LAYOUT_ITEM_COUNT };

/* Raise this when a fact changes its meaning or is learned differently, so that it is learned again. */
enum { LAYOUT_VERSION = 4 };
