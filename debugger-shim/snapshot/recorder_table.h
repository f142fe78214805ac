/* One of the recorder's tables, in a reference-counted block of exactly its size. A GArray's header and
 * unused capacity would take a quarter of a large job's memory. FOR_EACH and g_array_index() work on it. */
#pragma once

#include "mqd/record.h"

#include <glib.h>

struct recorder_table {
    guint len;
    guint refcount;
    _Alignas(uint64_t) char data[];
};

/* The new rows are zeroed. */
struct recorder_table *recorder_table_new(size_t count, size_t row_size);
struct recorder_table *recorder_table_ref(struct recorder_table *rows);
void recorder_table_unref(struct recorder_table *rows);

/* Creates the table if it is NULL, and may move it. The caller must hold its only reference. */
void recorder_table_append(struct recorder_table **rows, enum record_table table, const void *more,
                           size_t count);
