/*
 * Messages as short lines, which survive a login banner and the lines of other agents between them:
 *
 *     @mpiwhy CHECKSUM LABEL ROUND OFFSET LENGTH BASE64
 *
 * LENGTH is that of the whole message. One with a line missing or damaged is never delivered.
 */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>

/* Adds the lines to `out`. The label has no white space, and the message is not empty. */
void lines_encode(const char *label, unsigned round, GBytes *message, GString *out);

/* The label is interned. The message is freed afterwards. */
typedef void line_receiver(const char *label, unsigned round, GBytes *message, void *data);

struct line_reader;

struct line_reader *line_reader_new(line_receiver *receive, void *data);
void line_reader_free(struct line_reader *reader);
DEFINE_SCOPED(line_reader)

void line_reader_feed(struct line_reader *reader, const char *bytes, size_t size);

/* Whether a message from `label`, or from anyone if that is NULL, has begun and not come whole. */
bool line_reader_has_fragment(const struct line_reader *reader, const char *label);
