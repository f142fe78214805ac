/* The file or FIFO that events are written to. Writing never blocks, whatever the reader does. The caller
 * must ignore SIGPIPE and SIGXFSZ. */
#pragma once

#include "common/cleanup.h"
#include "watch/event.h"

#include <stdbool.h>

/* How many events are kept for a reader that is slow or absent. */
enum { EVENT_SINK_BACKLOG = 256 };

/* Creates the file if necessary. A FIFO is not opened, because closing it would give its reader EOF. */
bool event_sink_check_path(const char *path, GError **error);

/* A file is appended to. The path is not used again, so it may be /dev/fd/N. */
struct event_sink *event_sink_open(const char *path, GError **error);
void event_sink_free(struct event_sink *sink);
DEFINE_SCOPED(event_sink)

/* Returns the only descriptor that the sink has open. */
int event_sink_fd(const struct event_sink *sink);

/* If the backlog is full, this drops its oldest anomaly, or else its oldest event. */
void event_sink_put(struct event_sink *sink, const struct event *event);

/* Writes what the reader has room for. */
void event_sink_flush(struct event_sink *sink);

/* Returns how many events were dropped or still wait. If there are any, `why_ret` gets the latest reason. */
uint64_t event_sink_undelivered(const struct event_sink *sink, const char **why_ret);
