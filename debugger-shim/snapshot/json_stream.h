/* Reads the JSON objects of a snapshot file one at a time, whatever their spacing and encoding. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct json_stream;

struct json_stream *json_stream_new(GIOChannel *channel);
void json_stream_free(struct json_stream *stream);
DEFINE_SCOPED(json_stream)

/* Fails with ERROR_GONE when the text ends first, and with ERROR_NOT_A_JOB when it is not JSON. */
json_t *json_stream_next(struct json_stream *stream, GError **error);

/* These give the position at the end of the last object. */
size_t json_stream_bytes(const struct json_stream *stream);
size_t json_stream_line(const struct json_stream *stream);

/* Whether the word occurs in the first few kilobytes of the file. Call it before json_stream_next(). */
bool json_stream_start_contains(const struct json_stream *stream, const char *word);
