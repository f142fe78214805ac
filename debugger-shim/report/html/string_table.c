#include "report/html/string_table.h"

#include "common/printable.h"

struct texts {
    json_t *list;
    GHashTable *indexes;
};

json_t *json_printable(const char *text)
{
    g_autofree char *printable = text ? printable_copy(text) : NULL;
    return printable ? json_string(printable) : json_null();
}

struct texts *texts_new(void)
{
    struct texts *texts = g_new(struct texts, 1);
    *texts =
        (struct texts){ json_pack("[s]", ""), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return texts;
}

void texts_free(struct texts *texts)
{
    json_decref(texts->list);
    g_hash_table_unref(texts->indexes);
    g_free(texts);
}

int texts_add(struct texts *texts, const char *text)
{
    int index = text ? GPOINTER_TO_INT(g_hash_table_lookup(texts->indexes, text)) : 0;
    if (text && !index) {
        index = (int)json_array_size(texts->list);
        json_array_append_new(texts->list, json_printable(text));
        g_hash_table_insert(texts->indexes, g_strdup(text), GINT_TO_POINTER(index));
    }
    return index;
}

int texts_take(struct texts *texts, char *text)
{
    int index = texts_add(texts, text);
    g_free(text);
    return index;
}

json_t *texts_json(const struct texts *texts)
{
    return json_incref(texts->list);
}
