/* Counts what was sent and received, by context and peer. All of these belong within an update. */
#pragma once

#include "mpir/recorder/state.h"

/* Also fills in the operation's sequence and ordinal. */
void ledger_add_send(struct context *context, struct record_operation *send);
void ledger_add_receive(struct context *context, int32_t peer, int32_t tag);

/* For a peer of RECORD_ANY, marks the whole context. */
void ledger_mark_inexact(struct context *context, int32_t peer);
