/* Tables of numbers for the page, stored by column. Most ranks do what their neighbours do, so a column
 * compresses to a few numbers however many ranks there are. app/data.js unpacks them. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

struct columns;

/* `names` are the column names, separated by spaces. */
struct columns *columns_new(const char *names);
void columns_free(struct columns *columns);
DEFINE_SCOPED(columns)

/* Takes a value for each column, and returns the row's index. */
int64_t columns_add_row(struct columns *columns, const int64_t *values, size_t count);
#define COLUMNS_ADD(columns, ...) \
    columns_add_row(columns, (const int64_t[]){ __VA_ARGS__ }, \
                    G_N_ELEMENTS(((const int64_t[]){ __VA_ARGS__ })))

/* {name: [item]}. An item is a value, or [count, period] for that many values, each of which is
 * 2 * v[i - period] - v[i - 2 * period]. */
json_t *columns_json(const struct columns *columns);
