/* The memory of operations. One that has ended waits on a shelf of its call site, with its contents, so a
 * loop that makes the same call again finds it filled in. All of these need the lock. */
#pragma once

#include "mpir/recorder/state.h"

/* `variant` keeps apart the operations of one site. */
struct operation **spares_shelf(uint64_t site, uint32_t variant);

/* What the shelf points to, which must not be NULL. */
struct operation *spares_take_top(struct operation **shelf);

/* The same, or else one with any contents. NULL when there is no room. */
struct operation *spares_take(struct operation **shelf);

/* Puts it on the shelf that it was taken for. */
void spares_put_back(struct operation *operation);
