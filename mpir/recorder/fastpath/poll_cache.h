/* Caches the last MPI_Test* call that completed no request. A test normally looks up each of its requests and
 * marks it as awaited by this thread. Those marks stay valid until the thread makes another kind of call, so
 * a repeat of the test can skip both steps until a request completes. This works only in a single-threaded
 * rank, where no other thread can be given the same handles meanwhile. */
#pragma once

#include "mpir/recorder/call.h"

enum { MAX_POLLED_REQUESTS = 16 }; /* request_arrays.h handles longer arrays */

struct cached_poll {
    uint64_t serial;
    int count;
    bool has_requests; /* some handle is not the null one */
    bool needs_status;
    word handles[MAX_POLLED_REQUESTS];
    _Alignas(word) char statuses[MAX_POLLED_REQUESTS * MAX_STATUS_BYTES]; /* if the program has none */
};

void poll_cache_store(const struct call *call, bool has_requests, bool needs_status);

/* Returns the poll that was stored last for this kind of call. */
struct cached_poll *poll_cache_last(const struct call *call);

/* The call must name as many requests as the stored poll, and at least one. */
bool poll_cache_has_same_handles(const struct call *call);

/* Returns the stored poll if the call repeats it, and otherwise NULL. */
struct cached_poll *poll_cache_find(const struct call *call);
