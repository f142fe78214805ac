#include "report/text/evidence_builder.h"

#include "report/format.h"

struct evidence *sheet_add_line(struct sheet *sheet, enum evidence_kind kind, const char *what,
                                const struct location *location)
{
    struct evidence line = { kind, rankset_new(), RECORD_NONE, what, location };
    g_array_append_val(sheet->lines, line);
    return &g_array_index(sheet->lines, struct evidence, sheet->lines->len - 1);
}

rankset *sheet_ranks(struct sheet *sheet, enum evidence_kind kind, const char *what,
                     const struct location *location)
{
    g_autofree char *where = words_place(location),
                    *text = g_strdup_printf("%d %s %s", kind, what, where ?: "");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(sheet->by_text, text));
    if (!number) {
        sheet_add_line(sheet, kind, what, location);
        number = sheet->lines->len;
        g_hash_table_insert(sheet->by_text, g_steal_pointer(&text), GUINT_TO_POINTER(number));
    }
    return g_array_index(sheet->lines, struct evidence, number - 1).ranks;
}

void sheet_add_rank(struct sheet *sheet, int rank, enum evidence_kind kind, const char *what,
                    const struct location *location)
{
    rankset_append_unsorted(sheet_ranks(sheet, kind, what, location), rank);
}

rankset *sheet_makers(struct sheet *sheet, const struct record_context *context, const char *name)
{
    if (!context || context->name[0] || !context->call || context->kind == CONTEXT_MEETING)
        return NULL;
    return sheet_ranks(
        sheet, WAS_MADE,
        say(sheet->teller, "%s, with %s", name ?: say_context(sheet->teller, context), context->call),
        snapshot_location(sheet->teller->scene->snapshot, context->site));
}
