/* What the handlers share: the blocking, nonblocking and persistent ways of performing operations. */
#pragma once

#include "mpir/recorder/datatypes.h"
#include "mpir/recorder/operations.h"

/* Takes over the update in which the chain was made, and the chain. Forwards the call, which either
 * performs the operations or gives a request for them. */
int perform(struct call *call, struct operation *chain);

/* What follows the return of a blocking call, and of one that gives a request. */
void perform_end(const struct call *call, struct operation *chain, struct operation_outcome outcome);
void perform_end_with_request(const struct call *call, struct operation *chain, int result);

/* Within an update: hands the chain to the request that the call gave, or drops it if the call failed. */
void perform_attach_request(const struct call *call, struct operation *chain, int result);

/* Within an update: one step of the context's collectives. `bytes` is -1 where members need not agree. */
struct operation *collective_new(const struct call *call, struct context *context, int64_t bytes);

uint64_t hash_text(const char *text);
