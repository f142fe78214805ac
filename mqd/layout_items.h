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

#define ALL_FACTS(FACT) UCX_FACTS(FACT) MPICH_FACTS(FACT) OMPI_FACTS(FACT)

#define FACT_ENUMERATOR(name, recipe) name,
enum fact { NO_FACT, ALL_FACTS(FACT_ENUMERATOR) FACT_COUNT };

/* Raise this when a fact changes its meaning or is learned differently, so that it is learned again. */
enum { FACTS_VERSION = 4 };
