/* One of a recorder's tables, in a block of just its size. A GArray's header and spare room would take a
 * quarter of a large job's memory. FOR_EACH and g_array_index() work on it. */
#pragma once

#include "mqd/record.h"

#include <glib.h>

struct rows {
    guint len;
    guint owners;
    _Alignas(uint64_t) char data[];
};

/* The rows are zeros. */
struct rows *rows_new(size_t count, size_t row_size);
struct rows *rows_ref(struct rows *rows);
void rows_unref(struct rows *rows);

/* Makes the table if it is NULL, and may move it. It must have one owner. */
void rows_append(struct rows **rows, enum record_table table, const void *more, size_t count);
