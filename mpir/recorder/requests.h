/* Maps a request's handle to its operations. All these functions need the lock.
 *
 * Several requests can share a handle. MPI returns one constant for every send that completes at once. It may
 * also reuse a handle before the thread that waited for it has updated the record. */
#pragma once

#include "mpir/recorder/abi.h"
#include "mpir/recorder/state.h"

/* These return false when there is no room. */
bool requests_add(struct operation *request, word handle);
bool requests_add_claimed(struct operation *request, word handle);

/* Returns the newest request with that handle, or NULL. */
struct operation *requests_find(word handle);

/* Returns the oldest request with that handle that no call in progress has claimed, or NULL. It belongs to
 * the caller until that unclaims or removes it. Unclaim several in reverse order. */
struct operation *requests_claim(word handle);
void requests_unclaim(struct operation *request);
void requests_remove(struct operation *request);
