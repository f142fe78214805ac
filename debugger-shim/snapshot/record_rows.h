/* One of the recorder's tables, in a reference-counted block of exactly its size. A GArray's header and
 * unused capacity would take a quarter of a large job's memory. FOR_EACH and g_array_index() work on it. */
#pragma once

#include "mqd/record.h"

#include <glib.h>

struct record_rows {
    guint len;
    guint refcount;
    _Alignas(uint64_t) char data[];
};

/* The new rows are zeroed. */
struct record_rows *record_rows_new(size_t count, size_t row_size);
struct record_rows *record_rows_ref(struct record_rows *rows);
void record_rows_unref(struct record_rows *rows);

/* Creates the table if it is NULL, and may move it. The caller must hold its only reference. */
void record_rows_append(struct record_rows **rows, enum record_table table, const void *more, size_t count);
