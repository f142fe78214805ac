/* Fills structs from the objects of a snapshot's file, checking each value by itself. */
#pragma once

#include "snapshot/schema.h"

#include <jansson.h>

/* What the values may refer to. */
struct field_scope {
    const struct snapshot *snapshot;
    int ranks;
    GPtrArray *stacks; /* the first is NULL */
    size_t rows, max_rows; /* so far */
    const char *bad_key; /* after a failure */
};

/* What `object` leaves out comes from `base`. Either may be NULL. `row` must be zeroed, and may be left
 * half filled. */
bool decode_fields(struct field_scope *scope, const struct schema *schema, const json_t *object,
                   const void *base, void *row);

/* Whether one more list, of so many rows, keeps within the limit. */
bool decode_count_rows(struct field_scope *scope, size_t count);

/* The bounds must lie within MAX_JSON_INTEGER. */
bool decode_integer(const json_t *json, int64_t min, int64_t max, int64_t *ret);
