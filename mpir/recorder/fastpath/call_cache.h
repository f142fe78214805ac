/* The calls that a rank with one thread has made before, by site and peer. A habit's model is an operation
 * that is never listed. The journal's entries differ from it in tag, count and buffer. */
#pragma once

#include "mpir/recorder/call.h"

struct cached_call {
    struct operation model;
    const struct exported_call *entry; /* its route is direct */
    struct message_arguments arguments; /* the communicator, type and peer that a call must have */
    uint64_t handles_generation; /* `arguments` are stale once the state has another */
    uint32_t max_count;
    uint32_t timed_site; /* the site's number in timing.h */
    uint64_t *timed_count; /* that site's count of calls */
};

/* NULL unless the call's message, or its wait, is one that the journal can describe. */
struct cached_call *call_cache_find(const struct call *call);

/* These need an empty journal, as they may replace another habit. `message` is plain, and not begun. */
void call_cache_add_message(const struct call *call, const struct operation *message);
void call_cache_add_wait(const struct call *call);
