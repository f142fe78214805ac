#include "report/html/columns.h"

/* The period allows for the 52 requests of a 3D halo exchange. Periods are compared on a short stretch
 * only. */
enum { LONGEST_PERIOD = 64, COMPARED_VALUES = 256, SHORTEST_RUN = 3 };

/* JavaScript's numbers are exact up to 2^53, which leaves room for the arithmetic of a run. */
#define LARGEST_VALUE (INT64_C(1) << 51)

struct columns {
    GStrv names;
    GPtrArray *values; /* a GArray of int64_t for each name */
};

struct columns *columns_new(const char *names)
{
    struct columns *columns = g_new(struct columns, 1);
    *columns = (struct columns){ g_strsplit(names, " ", -1),
                                 g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref) };
    for (char **name = columns->names; *name; name++)
        g_ptr_array_add(columns->values, g_array_new(FALSE, FALSE, sizeof(int64_t)));
    return columns;
}

void columns_free(struct columns *columns)
{
    g_strfreev(columns->names);
    g_ptr_array_unref(columns->values);
    g_free(columns);
}

int64_t columns_add_row(struct columns *columns, const int64_t *values, size_t count)
{
    g_assert(count == columns->values->len);
    for (size_t i = 0; i < count; i++) {
        int64_t value = CLAMP(values[i], -LARGEST_VALUE, LARGEST_VALUE);
        g_array_append_val(columns->values->pdata[i], value);
    }
    return ((GArray *)columns->values->pdata[0])->len - 1;
}

static size_t run_length(const int64_t *values, size_t start, size_t end, size_t period)
{
    size_t i = start;
    while (i < end && values[i] == 2 * values[i - period] - values[i - 2 * period])
        i++;
    return i - start;
}

static size_t best_period(const int64_t *values, size_t start, size_t end)
{
    size_t best = 0, longest = SHORTEST_RUN - 1;
    end = MIN(end, start + COMPARED_VALUES);
    for (size_t period = 1; period <= MIN(LONGEST_PERIOD, start / 2) && start + longest < end; period++) {
        size_t length = run_length(values, start, end, period);
        best = length > longest ? period : best;
        longest = MAX(longest, length);
    }
    return best;
}

static json_t *column_json(const GArray *column)
{
    const int64_t *values = (const int64_t *)column->data;
    json_t *items = json_array();
    for (size_t i = 0, length; i < column->len; i += length) {
        size_t period = best_period(values, i, column->len);
        length = period ? run_length(values, i, column->len, period) : 1;
        json_array_append_new(items, period ? json_pack("[II]", (json_int_t)length, (json_int_t)period)
                                            : json_integer(values[i]));
    }
    return items;
}

json_t *columns_json(const struct columns *columns)
{
    json_t *table = json_object();
    for (guint i = 0; i < columns->values->len; i++)
        json_object_set_new(table, columns->names[i], column_json(columns->values->pdata[i]));
    return table;
}
