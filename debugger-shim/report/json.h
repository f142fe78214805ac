/* The parts that all our JSON documents share. */
#pragma once

#include "common/rankset.h"
#include "snapshot/stack.h"

#include <jansson.h>
#include <stdio.h>

/* Null for NULL. Text from a job need not be UTF-8. */
json_t *json_text(const char *text);

json_t *json_ranks(const rankset *ranks);

/* These leave out what is NULL. The second adds `function`, `file`, `line` and `module`. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_location(json_t *object, const struct location *location);

/* Prints the object's keys after "format", and releases it. */
void json_print_document(json_t *body, FILE *out);

/* Prints the opening of a document, for the caller to go on with its first key. */
void json_begin_document(FILE *out);
