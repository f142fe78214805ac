/* From a request's handle to its operations. All of these need the lock.
 *
 * Several requests can share a handle: MPI gives one constant for every send that ended at once, and may
 * use a handle again before the thread that waited for it has told us. */
#pragma once

#include "mpir/recorder/abi.h"
#include "mpir/recorder/state.h"

/* False when there is no room. */
bool requests_add(struct operation *request, word handle);
bool requests_add_claimed(struct operation *request, word handle);

/* The newest request with that handle, or NULL. */
struct operation *requests_find(word handle);

/* The oldest one that no call in progress has claimed, or NULL. It is the caller's until that gives it back
 * or removes it. Give several back in reverse order. */
struct operation *requests_claim(word handle);
void requests_unclaim(struct operation *request);
void requests_remove(struct operation *request);
