/* One DLL set up for one rank. */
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

/* The DLL's name and its words for a code, with its longer `message` if it gave one. Interned. */
const char *session_failure(const struct session *session, int code, const char *message);

/* Whether the DLL's latest listing came with a record. */
bool session_has_record(struct session *session);

/* Fills `record` and `record_gap` from that listing. */
void session_copy_record(struct session *session, struct rank_queues *ret);
