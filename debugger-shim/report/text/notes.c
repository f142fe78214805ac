#include "report/text/notes.h"

#include "report/json.h"
#include "report/table.h"

struct notes {
    GPtrArray *texts;
    GHashTable *ranks; /* by text */
};

struct notes *notes_new(void)
{
    struct notes *notes = g_new(struct notes, 1);
    notes->texts = g_ptr_array_new();
    notes->ranks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return notes;
}

void notes_free(struct notes *notes)
{
    g_ptr_array_unref(notes->texts);
    g_hash_table_unref(notes->ranks);
    g_free(notes);
}

void notes_add(struct notes *notes, int rank, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    rankset *ranks = g_hash_table_lookup(notes->ranks, text);
    if (!ranks) {
        ranks = rankset_new();
        g_ptr_array_add(notes->texts, text);
        g_hash_table_insert(notes->ranks, g_steal_pointer(&text), ranks);
    }
    rankset_add(ranks, rank);
}

void notes_append_sentences(const struct notes *notes, GPtrArray *sentences)
{
    FOR_EACH_PTR (const char, text, notes->texts) {
        g_autofree char *who = rankset_format_with_noun(g_hash_table_lookup(notes->ranks, text));
        g_ptr_array_add(sentences, g_strconcat(who, ": ", text, NULL));
    }
}

void notes_print(const struct notes *notes, bool follows_table, const struct report_options *options)
{
    if (follows_table && notes->texts->len > 0)
        fputc('\n', options->out);
    FOR_EACH_PTR (const char, text, notes->texts) {
        g_autofree char *who = rankset_format_with_noun(g_hash_table_lookup(notes->ranks, text));
        print_labelled(options, STYLE_BOLD, who, "%s", text);
    }
}

json_t *notes_json(const struct notes *notes)
{
    json_t *array = json_array();
    FOR_EACH_PTR (const char, text, notes->texts) {
        json_t *ranks = json_ranks(g_hash_table_lookup(notes->ranks, text));
        json_array_append_new(array, json_pack("{soso}", "ranks", ranks, "why", json_text(text)));
    }
    return array;
}
