/*
 * Sends a message as short lines, so that it survives login banners and other agents' lines in between:
 *
 *     @mpiwhy CHECKSUM LABEL ROUND OFFSET LENGTH BASE64
 *
 * LENGTH is that of the complete message. A message with a missing or damaged line is never delivered.
 */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>

/* Appends the lines to `out`. The label must have no white space, and the message must not be empty. */
void framing_encode(const char *label, unsigned round, GBytes *message, GString *out);

/* The label is interned. The message is freed afterwards. */
typedef void framing_callback(const char *label, unsigned round, GBytes *message, void *data);

struct framing_reader;

struct framing_reader *framing_reader_new(framing_callback *callback, void *data);
void framing_reader_free(struct framing_reader *reader);
DEFINE_SCOPED(framing_reader)

void framing_reader_feed(struct framing_reader *reader, const char *bytes, size_t size);

/* Whether a message from `label`, or from anyone if that is NULL, has begun but is incomplete. */
bool framing_reader_has_partial(const struct framing_reader *reader, const char *label);
