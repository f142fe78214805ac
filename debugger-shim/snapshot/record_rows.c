#include "snapshot/record_rows.h"

#include <string.h>

struct record_rows *record_rows_new(size_t count, size_t row_size)
{
    struct record_rows *rows = g_malloc0(sizeof *rows + count * row_size);
    *rows = (struct record_rows){ count, 1 };
    return rows;
}

struct record_rows *record_rows_ref(struct record_rows *rows)
{
    rows->refcount++;
    return rows;
}

void record_rows_unref(struct record_rows *rows)
{
    if (--rows->refcount == 0)
        g_free(rows);
}

void record_rows_append(struct record_rows **rows, enum record_table table, const void *more, size_t count)
{
    size_t row_size = record_row_size(table), len = *rows ? (*rows)->len : 0;
    g_assert(!*rows || (*rows)->refcount == 1);
    *rows = g_realloc(*rows, sizeof **rows + (len + count) * row_size);
    **rows = (struct record_rows){ len + count, 1 };
    if (count > 0)
        memcpy((*rows)->data + len * row_size, more, count * row_size);
}
