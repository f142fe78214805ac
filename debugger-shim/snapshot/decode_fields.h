/* Fills structs from the JSON objects of a snapshot file, checking each value's type and range. */
#pragma once

#include "snapshot/schema.h"

#include <jansson.h>

/* The tables that values may refer to, and the limit on rows. */
struct field_scope {
    const struct snapshot *snapshot;
    int ranks;
    GPtrArray *stacks, *histories; /* the first of each is NULL */
    size_t rows, max_rows; /* rows read so far, and how many are allowed so far */
    const char *bad_key; /* after a failure */
};

/* Fields that `object` leaves out are copied from `base`. Either may be NULL. `row` must be zeroed, and is
 * left partly filled on failure. */
bool decode_fields(struct field_scope *scope, const struct schema *schema, const json_t *object,
                   const void *base, void *row);

/* Adds the histories of a list, which may be NULL, to those that values may refer to. */
bool decode_histories(struct field_scope *scope, const json_t *list, struct snapshot *snapshot);

/* Counts `count` more rows, and returns whether the total is within the limit. */
bool decode_count_rows(struct field_scope *scope, size_t count);

/* The bounds must lie within MAX_JSON_INTEGER. */
bool decode_integer(const json_t *json, int64_t min, int64_t max, int64_t *ret);
