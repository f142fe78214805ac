#include "snapshot/recorder_table.h"

#include <string.h>

struct recorder_table *recorder_table_new(size_t count, size_t row_size)
{
    struct recorder_table *rows = g_malloc0(sizeof *rows + count * row_size);
    *rows = (struct recorder_table){ count, 1 };
    return rows;
}

struct recorder_table *recorder_table_ref(struct recorder_table *rows)
{
    rows->refcount++;
    return rows;
}

void recorder_table_unref(struct recorder_table *rows)
{
    if (--rows->refcount == 0)
        g_free(rows);
}

void recorder_table_append(struct recorder_table **rows, enum record_table table, const void *more,
                           size_t count)
{
    size_t row_size = record_row_size(table), len = *rows ? (*rows)->len : 0;
    g_assert(!*rows || (*rows)->refcount == 1);
    *rows = g_realloc(*rows, sizeof **rows + (len + count) * row_size);
    **rows = (struct recorder_table){ len + count, 1 };
    if (count > 0)
        memcpy((*rows)->data + len * row_size, more, count * row_size);
}
