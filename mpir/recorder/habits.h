/* The calls that a rank with one thread has made before, by site and peer. A habit is an operation that is
 * never listed: the model for the journal's entries, which differ from it in tag, count and buffer. */
#pragma once

#include "mpir/recorder/call.h"

/* NULL unless the call's message, or its wait, is one that the journal can describe. */
struct operation *habits_find(const struct call *call);

/* These need an empty journal, as they may replace another habit. `message` is plain, and not begun. */
void habits_learn_message(const struct call *call, const struct operation *message);
void habits_learn_wait(const struct call *call);
