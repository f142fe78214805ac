/* A program waits on one long array of requests again and again, and changes little of it in between. So the
 * array's requests stay claimed from one call to the next, and a call looks up only the handles that differ
 * from our copy. Any other call may take a request away meanwhile. All of these need the lock. */
#pragma once

#include "mpir/recorder/state.h"

#include <stddef.h>

struct call;

struct request_array {
    uint64_t serial; /* its requests are awaited while its thread has this serial */
    const void *address; /* the program's; only a hint */
    int count, capacity;
    int claimed;
    bool busy; /* in a call, whose requests nobody can take */
    bool needs_status;
    bool has_unknown_request;
    struct operation **requests; /* NULL where there is none */
    char *handles; /* as the program has them, but null where there is no request */
    int *changes;
    void *statuses; /* to lend to the call */
    struct request_array *next; /* the thread's, most recently used first */
};

_Static_assert(offsetof(struct request_array, serial) == 0, "where the DLL reads it");

/* Claims and awaits the call's requests. NULL when there is no room. Clear `busy` after the call. */
struct request_array *request_arrays_open(const struct call *call);

/* Takes a request out of its array. It stays claimed. */
void request_arrays_remove(struct operation *request);

/* For a thread that ends: gives back all requests. */
void request_arrays_discard(struct thread_state *thread);
