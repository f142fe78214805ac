/* Reads the JSON objects of a snapshot's file one at a time, however they are spaced. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct parts;

struct parts *parts_new(GIOChannel *channel);
void parts_free(struct parts *parts);
DEFINE_SCOPED(parts)

/* Fails with ERROR_GONE when the text ends first, and with ERROR_NOT_A_JOB when it is not JSON. */
json_t *parts_next(struct parts *parts, GError **error);

/* How far reading has come. */
size_t parts_bytes(const struct parts *parts);
size_t parts_line(const struct parts *parts);

/* Whether the text near that line has the word. */
bool parts_mention(const struct parts *parts, const char *word);
