/* Keeps the operations, each of which is created, begun, awaited and completed. A call or a request may have
 * a chain of several, linked by `sibling`. Unless a comment says otherwise, these functions must be called
 * within an update, and accept NULL. */
#pragma once

#include "mpir/recorder/call.h"

/* Returns NULL when there is no room. */
struct operation *operation_new(const struct call *call, enum record_operation_kind kind,
                                struct context *context);

/* Returns the id of the call's path, which operation_new() gives to a collective. */
uint16_t operation_find_path(const struct call *call);

/* Returns a copy of an operation that has not begun, or NULL when there is no room. `model` cannot be
 * NULL. */
struct operation *operation_like(const struct operation *model);

/* Adds it to the list of pending operations, and counts it as a send or a collective of its context. */
void operation_begin(struct operation *operation);
void operations_begin(struct operation *chain);

/* Marks it as awaited by the thread. This needs only the lock. */
void operation_await(struct operation *operation, const struct thread_state *thread);
void operations_await(struct operation *chain, const struct thread_state *thread);

/* Returns whether only a status can tell what the chain received. It needs no lock. A chain's receive always
 * comes first. */
bool operations_need_status(const struct operation *chain);

struct operation_outcome {
    bool failed;
    bool cancelled;
    bool has_envelope;
    int32_t source;
    int32_t tag;
};

/* Calls MPI, so use it before the update. `status` may be NULL. */
struct operation_outcome operations_outcome(const struct operation *chain, int result, const void *status);

/* Takes it off the list, and counts what it received. */
void operation_complete(struct operation *operation, struct operation_outcome outcome);
void operations_complete(struct operation *chain, struct operation_outcome outcome);

/* Completes the chain and discards it. */
void operations_finish(struct operation *chain, struct operation_outcome outcome);

/* Fails what the thread's blocking call was performing, when that call will never return. */
void operations_abandon(const struct thread_state *thread);

void operations_discard(struct operation *chain);
