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
void framing_encode(const char *label, unsigned round, GBytes *message, GString *out);

/* The label is interned. The message is freed afterwards. */
typedef void framing_callback(const char *label, unsigned round, GBytes *message, void *data);

struct framing_reader;

struct framing_reader *framing_reader_new(framing_callback *receive, void *data);
void framing_reader_free(struct framing_reader *reader);
DEFINE_SCOPED(framing_reader)

void framing_reader_feed(struct framing_reader *reader, const char *bytes, size_t size);

/* Whether a message from `label`, or from anyone if that is NULL, has begun and not come whole. */
bool framing_reader_has_partial(const struct framing_reader *reader, const char *label);
