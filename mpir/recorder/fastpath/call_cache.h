/* Caches the sends, receives and waits that a single-threaded rank has made, by call site and peer. Each
 * cached call has a template operation, its `model`. A journal entry points to that template, and adds only
 * the tag, count and buffer. */
#pragma once

#include "mpir/recorder/call.h"

struct cached_call {
    _Alignas(CACHE_LINE_BYTES) struct operation model;
    const struct exported_call *entry; /* NULL unless it has a `direct` function */
    struct message_arguments arguments; /* the communicator, type and peer that a call must have */
    uint64_t handles_generation; /* `arguments` are stale once the state has another */
    uint32_t max_count;
    uint32_t timed_site; /* the site's number in timing.h */
    uint64_t *timed_count; /* that site's count of calls */
};

/* Returns NULL unless the journal can describe the call by a cached one. */
struct cached_call *call_cache_find(const struct call *call);

/* These add a call if it can be cached. The journal must be empty, as they may replace a model that it uses.
 * `message` must not have begun, and may be NULL. */
void call_cache_add_message(const struct call *call, const struct operation *message);
void call_cache_add_wait(const struct call *call);
