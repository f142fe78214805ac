#include "report/html/string_table.h"

#include "common/printable.h"

struct string_table {
    json_t *list;
    GHashTable *indexes;
};

json_t *json_printable(const char *text)
{
    g_autofree char *printable = text ? printable_copy(text) : NULL;
    return printable ? json_string(printable) : json_null();
}

struct string_table *string_table_new(json_t *tables)
{
    struct string_table *strings = g_new(struct string_table, 1);
    json_object_set_new(tables, "strings", strings->list = json_pack("[s]", ""));
    strings->indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return strings;
}

void string_table_free(struct string_table *strings)
{
    g_hash_table_unref(strings->indexes);
    g_free(strings);
}

int string_table_add(struct string_table *strings, const char *text)
{
    int index = text ? GPOINTER_TO_INT(g_hash_table_lookup(strings->indexes, text)) : 0;
    if (text && !index) {
        index = (int)json_array_size(strings->list);
        json_array_append_new(strings->list, json_printable(text));
        g_hash_table_insert(strings->indexes, g_strdup(text), GINT_TO_POINTER(index));
    }
    return index;
}

int string_table_take(struct string_table *strings, char *text)
{
    int index = string_table_add(strings, text);
    g_free(text);
    return index;
}
