/* Drives a DLL's iterators over a rank's communicators and queues. */
#pragma once

#include "mqs_host/queue_builder.h"
#include "mqs_host/session.h"

/* Makes the DLL read the rank again. Returns why it could not, or NULL. */
const char *iterate_update(struct session *session);

/* `failure` is the result of iterate_update. This always closes every class and ends the listing. */
void iterate_queues(struct session *session, const char *failure, item_sink *sink, void *context);
