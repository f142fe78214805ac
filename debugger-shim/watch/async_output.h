/* Writes stdout and stderr from separate threads, so that a slow reader cannot block the watcher. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* How much text is kept for a slow reader. Beyond that the oldest is dropped, with a warning on stderr. */
enum { ASYNC_OUTPUT_BACKLOG_BYTES = 1 << 20 };

/* Replaces both streams with ones that have no descriptor. The caller must ignore SIGPIPE and SIGXFSZ. */
void async_output_start(void);

/* Waits until all flushed text has been written, or has failed to be. Returns false on a timeout. */
bool async_output_wait(gint64 timeout_us);

/* Whether a write to stdout has failed. A warning on stderr has then said so. */
bool async_output_has_failed(void);
