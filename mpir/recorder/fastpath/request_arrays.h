/* Handles waits and tests on long arrays of requests. A program usually changes little of such an array
 * between calls. So its requests stay claimed, and the next call looks up only the handles that differ from
 * our copy. Any other call may take a request out of the array meanwhile. All these functions need the
 * lock. */
#pragma once

#include "mpir/recorder/state.h"

#include <stddef.h>

struct call;

struct request_array {
    uint64_t serial; /* its requests are awaited while its thread has this serial */
    const void *address; /* the program's; only a hint */
    int count, capacity;
    int claimed;
    bool busy; /* a call is using it, so its requests cannot be taken */
    bool needs_status;
    bool has_unknown_request;
    struct operation **requests; /* NULL where there is none */
    char *handles; /* as the program has them, but null where there is no request */
    int *changes;
    void *statuses; /* passed to MPI where the program ignores them */
    struct request_array *next; /* the thread's, most recently used first */
};

_Static_assert(offsetof(struct request_array, serial) == 0, "where the DLL reads it");

/* Claims and awaits the call's requests. Returns NULL when there is no room. Clear `busy` after the call. */
struct request_array *request_arrays_open(const struct call *call);

/* Takes a request out of its array. It stays claimed. */
void request_arrays_remove(struct operation *request);

/* Unclaims all the requests of a thread that ends, and frees its arrays. */
void request_arrays_discard(struct thread_state *thread);
