/* Writes stdout and stderr from threads of its own, so that no reader of them can hold up the watcher. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* How much text waits for a reader that has stopped. Beyond it the oldest goes, and stderr says so. */
enum { ASYNC_OUTPUT_BACKLOG_BYTES = 1 << 20 };

/* Replaces both streams with ones that have no descriptor. The caller ignores SIGPIPE and SIGXFSZ. */
void async_output_start(void);

/* Whether all that was flushed has been written, or has failed to be, within that time. */
bool async_output_wait(gint64 patience_us);

/* Whether stdout has refused some text, which stderr has been told. */
bool async_output_has_failed(void);
