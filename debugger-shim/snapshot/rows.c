#include "snapshot/rows.h"

#include <string.h>

struct rows *rows_new(size_t count, size_t row_size)
{
    struct rows *rows = g_malloc0(sizeof *rows + count * row_size);
    *rows = (struct rows){ count, 1 };
    return rows;
}

struct rows *rows_ref(struct rows *rows)
{
    rows->owners++;
    return rows;
}

void rows_unref(struct rows *rows)
{
    if (--rows->owners == 0)
        g_free(rows);
}

void rows_append(struct rows **rows, enum record_table table, const void *more, size_t count)
{
    size_t row_size = record_row_size(table), len = *rows ? (*rows)->len : 0;
    g_assert(!*rows || (*rows)->owners == 1);
    *rows = g_realloc(*rows, sizeof **rows + (len + count) * row_size);
    **rows = (struct rows){ len + count, 1 };
    if (count > 0)
        memcpy((*rows)->data + len * row_size, more, count * row_size);
}
