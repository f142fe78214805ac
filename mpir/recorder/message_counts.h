/* Counts what was sent and received, by context and peer. All of these belong within an update. */
#pragma once

#include "mpir/recorder/state.h"

/* These two go by the operation's row, and keep its `place` for the next time. The first also fills in the
 * sequence and the ordinal, as those of the last time. */
void message_counts_add_sends(struct operation *send, uint32_t times);
void message_counts_add_receives(struct operation *receive, uint32_t times);

/* For an envelope that only a status could tell. */
void message_counts_add_arrival(struct context *context, int32_t source, int32_t tag);

/* For a peer of RECORD_ANY, marks the whole context. */
void message_counts_mark_inexact(struct context *context, int32_t peer);
