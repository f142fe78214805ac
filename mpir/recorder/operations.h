/* The life of an operation: made, begun, awaited, completed. A call or a request may have several, chained
 * by `sibling`. All of these belong within an update unless they say otherwise, and take NULL. */
#pragma once

#include "mpir/recorder/call.h"

/* NULL when there is no room. */
struct operation *operation_new(const struct call *call, enum record_operation_kind kind,
                                struct context *context);

/* A copy of a message that is not begun. NULL when there is no room. Neither takes NULL. */
struct operation *operation_like(const struct operation *model);

/* Lists it, and enters it in the ledger or its context's steps. */
void operation_begin(struct operation *operation);
void operations_begin(struct operation *chain);

/* Needs only the lock. */
void operation_await(struct operation *operation, const struct thread_state *thread);
void operations_await(struct operation *chain, const struct thread_state *thread);

/* Whether only a status can tell what the chain received. A receive comes first in it. Needs nothing. */
bool operations_need_status(const struct operation *chain);

struct operation_outcome {
    bool failed;
    bool cancelled;
    bool has_envelope;
    int32_t source;
    int32_t tag;
};

/* Calls MPI, so it comes before the update. `status` may be NULL. */
struct operation_outcome operations_outcome(const struct operation *chain, int result, const void *status);

/* Takes it off the list, and counts what it received. */
void operation_complete(struct operation *operation, struct operation_outcome outcome);
void operations_complete(struct operation *chain, struct operation_outcome outcome);

/* Completes and discards. */
void operations_finish(struct operation *chain, struct operation_outcome outcome);

/* Fails what the thread's blocking call was performing, when that call will never return. */
void operations_abandon(const struct thread_state *thread);

void operations_discard(struct operation *chain);
