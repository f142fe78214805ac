#include "report/table.h"

#include "common/foreach.h"
#include "common/printable.h"

/* A wider cell does not widen its column, and misaligns only its own row. */
enum { WIDEST_COLUMN = 64, GUTTER = 2 };

struct table {
    const char *indent;
    GPtrArray *rows; /* of GPtrArray of char * */
    GByteArray *styles; /* of all cells, in order */
};

struct table *table_new(const char *indent)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){ indent, g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                             g_byte_array_new() };
    return table;
}

void table_free(struct table *table)
{
    g_ptr_array_unref(table->rows);
    g_byte_array_unref(table->styles);
    g_free(table);
}

void table_row(struct table *table)
{
    g_ptr_array_add(table->rows, g_ptr_array_new_with_free_func(g_free));
}

void table_take(struct table *table, char *text)
{
    g_ptr_array_add(table->rows->pdata[table->rows->len - 1], printable_copy(text ?: ""));
    g_byte_array_append(table->styles, &(guint8){ STYLE_PLAIN }, 1);
    g_free(text);
}

void table_style(struct table *table, enum colour_style style)
{
    table->styles->data[table->styles->len - 1] = style;
}

void table_head(struct table *table, ...)
{
    table_row(table);
    va_list headings;
    va_start(headings, table);
    for (const char *heading; (heading = va_arg(headings, const char *));) {
        table_cell(table, "%s", heading);
        table_style(table, STYLE_BOLD);
    }
    va_end(headings);
}

static GArray *column_widths(const struct table *table)
{
    GArray *widths = g_array_new(FALSE, TRUE, sizeof(glong));
    FOR_EACH_PTR (const GPtrArray, cells, table->rows) {
        g_array_set_size(widths, MAX(widths->len, cells->len));
        for (guint column = 0; column + 1 < cells->len; column++) {
            glong *widest = &g_array_index(widths, glong, column),
                  width = g_utf8_strlen(cells->pdata[column], -1);
            if (width <= WIDEST_COLUMN)
                *widest = MAX(*widest, width);
        }
    }
    return widths;
}

void table_print(const struct table *table, const struct report_options *options)
{
    g_autoptr(GArray) widths = column_widths(table);
    g_autoptr(GString) line = g_string_new(NULL);
    const guint8 *style = table->styles->data;
    FOR_EACH_PTR (const GPtrArray, cells, table->rows) {
        g_string_assign(line, table->indent);
        for (guint column = 0; column < cells->len; column++, style++) {
            glong width = g_utf8_strlen(cells->pdata[column], -1),
                  widest = MAX(g_array_index(widths, glong, column), width);
            colour_append(line, options->colour ? *style : STYLE_PLAIN, cells->pdata[column]);
            for (glong filled = width; widest > 0 && filled < widest + GUTTER; filled++)
                g_string_append_c(line, ' ');
        }
        fprintf(options->out, "%s\n", g_strchomp(line->str));
    }
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable_copy(raw);
    fprintf(out, "%s\n", line);
}

void print_labelled(const struct report_options *options, enum colour_style style, const char *label,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = printable_copy(raw), *plain_label = printable_copy(label);
    g_autoptr(GString) start = g_string_new(NULL);
    colour_append(start, options->colour ? style : STYLE_PLAIN, plain_label);
    fprintf(options->out, "%s: %s\n", start->str, text);
}

void print_notes(const struct report_options *options, GPtrArray *notes)
{
    FOR_EACH_PTR (const char, note, notes)
        print_note(options, "%s", note);
    g_ptr_array_unref(notes);
}
