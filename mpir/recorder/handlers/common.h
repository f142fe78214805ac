/* What the handlers share: performing a chain of operations in a blocking, nonblocking or persistent call. */
#pragma once

#include "mpir/recorder/datatypes.h"
#include "mpir/recorder/operations.h"

/* Forwards the call, which either performs the operations or returns a request for them. Takes ownership of
 * the chain, and ends the update in which it was created. */
int perform(struct call *call, struct operation *chain);

/* These update the record after a blocking call has returned, or one that returns a request. */
void perform_end(const struct call *call, struct operation *chain, struct operation_outcome outcome);
void perform_end_with_request(const struct call *call, struct operation *chain, int result);

/* Within an update, attaches the chain to the call's new request, or drops it if the call failed. */
void perform_attach_request(const struct call *call, struct operation *chain, int result);

/* Within an update, creates a collective operation. `bytes` is -1 where the members need not agree. */
struct operation *collective_new(const struct call *call, struct context *context, int64_t bytes);

uint64_t hash_text(const char *text);
