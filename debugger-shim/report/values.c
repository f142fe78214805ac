#include "report/values.h"

#include "report/json.h"
#include "report/table.h"

enum { LINE_COLUMNS = 109, NAME_COLUMNS = 28 };

/* A long name keeps its end, which in C++ is the part that the user wrote. */
static char *shorten(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    glong excess = g_utf8_strlen(valid, -1) - NAME_COLUMNS;
    return excess > 0 ? g_strconcat("...", g_utf8_offset_to_pointer(valid, excess + 3), NULL)
                      : g_steal_pointer(&valid);
}

static char *format_ranks(const rankset *ranks, guint max_ranges)
{
    size_t size = rankset_size(ranks);
    return ranks->len <= max_ranges ? rankset_format_with_noun(ranks)
                                    : g_strdup_printf("rank %d and %zu more", rankset_first(ranks), size - 1);
}

static char *format_groups(const struct shown_value *value, guint count, guint max_ranges)
{
    g_autofree char *name = shorten(value->name);
    GString *text = g_string_new(name);
    for (guint i = 0; i < count; i++) {
        const struct value_group *group = &g_array_index(value->groups, struct value_group, i);
        g_autofree char *ranks = format_ranks(group->ranks, max_ranges);
        g_string_append_printf(text, "%s%.50s on %s", i == 0 ? " = " : ", ", value_text(group->variable),
                               ranks);
    }
    if (count < value->groups->len)
        g_string_append(text, ", ...");
    return g_string_free(text, FALSE);
}

/* "step = 170 on rank 0, 171 on ranks 1-2", shortened to about `width` columns. */
static char *format_value(const struct shown_value *value, size_t width)
{
    char *text = format_groups(value, value->groups->len, RANKSET_SHOWN_RANGES);
    for (guint count = value->groups->len; count > 0 && strlen(text) > width; count--) {
        g_free(text);
        text = format_groups(value, count, 1);
    }
    return text;
}

char *values_label(const struct shown_value *value)
{
    const struct variable *variable = g_array_index(value->groups, struct value_group, 0).variable;
    const char *what = value->is_of_loop ? "last seen" : value->groups->len == 1 ? "the same" : "differs";
    if (value->is_not_finite)
        what = value_is_nan(variable) ? "not a number" : "infinite";
    g_autofree char *scope = value->scope ? shorten(value->scope) : NULL;
    return scope ? g_strdup_printf("%s in %s", what, scope) : g_strdup(what);
}

void values_print(const struct diagnosis *diagnosis, const struct report_options *options)
{
    g_autoptr(GArray) values = values_select(diagnosis);
    if (values->len > 0)
        fputc('\n', options->out);
    FOR_EACH (const struct shown_value, value, values) {
        g_autofree char *label = values_label(value);
        g_autofree char *text = format_value(value, minus_or_zero(LINE_COLUMNS, strlen(label) + 2));
        print_line(options->out, "%s: %s", label, text);
    }
}

json_t *values_json(const struct diagnosis *diagnosis)
{
    g_autoptr(GArray) values = values_select(diagnosis);
    json_t *array = json_array();
    FOR_EACH (const struct shown_value, value, values) {
        json_t *object = value_groups_json(value->name, value->groups);
        json_object_set_new(object, "shown_for",
                            json_string(value->is_not_finite      ? "not_finite"
                                        : value->is_of_loop       ? "loop"
                                        : value->groups->len == 1 ? "step"
                                                                  : "differs"));
        json_array_append_new(array, object);
    }
    return array;
}
