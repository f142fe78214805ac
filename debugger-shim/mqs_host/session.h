/* A session is one message-queue DLL, set up for one rank. */
#pragma once

#include "mqs_host/callbacks.h"
#include "mqs_host/dll.h"
#include "snapshot/queues.h"

struct session {
    const struct dll *dll;
    mqs_process rank;
};

struct session *session_new(const struct dll *dll, struct process *process, int world_rank, GError **error);
void session_free(struct session *session);
DEFINE_SCOPED(session)

/* Returns an interned error text: the DLL's name, its text for `code`, and its longer `message` if any. */
const char *session_failure(const struct session *session, int code, const char *message);

/* Whether the DLL's latest listing came with a record. */
bool session_has_record(struct session *session);

/* Copies that record into `ret`, or the reason why there is none. Only for our own DLL. */
void session_copy_record(struct session *session, struct rank_queues *ret);
