/* The last test that found nothing. While the thread's serial stays, its requests stay marked as awaited, so
 * the same test again need not claim them until one ends. That takes a rank with one thread: no other can be
 * given their handles meanwhile. */
#pragma once

#include "mpir/recorder/call.h"

enum { MAX_POLLED_REQUESTS = 16 }; /* a longer array is one of request_arrays.h */

struct cached_poll {
    uint64_t serial;
    int count;
    bool has_requests; /* some handle is not the null one */
    bool needs_status;
    word handles[MAX_POLLED_REQUESTS];
    _Alignas(word) char statuses[MAX_POLLED_REQUESTS * MAX_STATUS_BYTES]; /* to lend to the call */
};

void poll_cache_store(const struct call *call, bool has_requests, bool needs_status);

/* The one that was noted last for such a call. */
struct cached_poll *poll_cache_last(const struct call *call);

/* For a call that is known to name as many requests as that one, and at least one. */
bool poll_cache_has_same_handles(const struct call *call);

/* The one that the call repeats, or NULL. */
struct cached_poll *poll_cache_find(const struct call *call);
