/* Helpers that all JSON reports share. */
#pragma once

#include "common/rankset.h"
#include "snapshot/stack.h"

#include <jansson.h>
#include <stdio.h>

/* Returns JSON null for NULL, and replaces invalid UTF-8, which text from a job may contain. */
json_t *json_text(const char *text);

json_t *json_ranks(const rankset *ranks);

/* These leave out what is NULL. The second adds `function`, `file`, `line` and `module`. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_location(json_t *object, const struct location *location);

/* Returns an array with an object for each location. */
json_t *json_locations(const struct location *const *locations, size_t count);

/* Prints "format" followed by the object's keys, and releases the object. */
void json_print_document(json_t *body, FILE *out);

/* Prints the start of a document. The caller continues with the next key. */
void json_begin_document(FILE *out);
