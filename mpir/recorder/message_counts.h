/* Counts the messages sent and received, for each context and peer. Call these functions within an update. */
#pragma once

#include "mpir/recorder/state.h"

/* Also sets the sequence and the ordinal in the send's row, to those of the last of the `times` sends. */
void message_counts_add_sends(struct operation *send, uint32_t times);
void message_counts_add_receives(struct context *context, int32_t source, int32_t tag, uint32_t times);

/* Notes that the counts for a peer cannot be trusted. RECORD_ANY marks the whole context. */
void message_counts_mark_inexact(struct context *context, int32_t peer);
