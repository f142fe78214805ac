/* Drives a DLL's iterators over a rank's communicators and queues. */
#pragma once

#include "host/listing.h"
#include "host/session.h"

/* Always closes every class and ends the listing. */
void walk_queues(struct session *session, item_sink *sink, void *context);
