/* The calls that a rank with one thread has made before, by site and peer. A habit's model is an operation
 * that is never listed. The journal's entries differ from it in tag, count and buffer. */
#pragma once

#include "mpir/recorder/call.h"

struct habit {
    struct operation model;
    const struct entry *entry; /* its route is direct */
    uint64_t *timed_count; /* of the model's `timed_site` */
};

/* NULL unless the call's message, or its wait, is one that the journal can describe. */
struct habit *habits_find(const struct call *call);

/* These need an empty journal, as they may replace another habit. `message` is plain, and not begun. */
void habits_learn_message(const struct call *call, const struct operation *message);
void habits_learn_wait(const struct call *call);
