/* The file or FIFO that events go to. No reader can make it wait. The caller ignores SIGPIPE and SIGXFSZ. */
#pragma once

#include "common/cleanup.h"
#include "watch/event.h"

#include <stdbool.h>

/* How many lines wait for a reader that is slow or absent. */
enum { OUTLET_BACKLOG = 256 };

struct outlet;

/* Makes the file if there is none. A FIFO is not opened, because its reader would see the end of it. */
bool outlet_check(const char *path, GError **error);

/* A file is appended to. The path is not used again, so it may be /dev/fd/N. */
struct outlet *outlet_open(const char *path, GError **error);
void outlet_free(struct outlet *outlet);
DEFINE_SCOPED(outlet)

/* The only descriptor that it holds. */
int outlet_descriptor(const struct outlet *outlet);

/* A full backlog drops its oldest anomaly, or else its oldest event. */
void outlet_put(struct outlet *outlet, const struct event *event);

/* Writes what the reader has room for. */
void outlet_flush(struct outlet *outlet);

/* The events that were dropped or still wait. If there are any, `why_ret` gets the latest reason. */
uint64_t outlet_undelivered(const struct outlet *outlet, const char **why_ret);
