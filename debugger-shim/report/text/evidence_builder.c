#include "report/text/evidence_builder.h"

#include "report/format.h"

struct evidence *builder_add_line(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                                  const struct location *location)
{
    struct evidence line = { kind, rankset_new(), RECORD_NONE, what, location };
    g_array_append_val(builder->lines, line);
    return &g_array_index(builder->lines, struct evidence, builder->lines->len - 1);
}

rankset *builder_ranks(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                       const struct location *location)
{
    g_autofree char *where = format_location(location),
                    *text = g_strdup_printf("%d %s %s", kind, what, where ?: "");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->by_text, text));
    if (!number) {
        builder_add_line(builder, kind, what, location);
        number = builder->lines->len;
        g_hash_table_insert(builder->by_text, g_steal_pointer(&text), GUINT_TO_POINTER(number));
    }
    return g_array_index(builder->lines, struct evidence, number - 1).ranks;
}

void builder_add_rank(struct evidence_builder *builder, int rank, enum evidence_kind kind, const char *what,
                      const struct location *location)
{
    rankset_append_unsorted(builder_ranks(builder, kind, what, location), rank);
}

rankset *builder_makers(struct evidence_builder *builder, const struct record_context *context,
                        const char *name)
{
    if (!context || context->name[0] || !context->call || context->kind == CONTEXT_MEETING)
        return NULL;
    return builder_ranks(
        builder, EVIDENCE_CREATED,
        fmt_printf(builder->fmt, "%s, with %s", name ?: fmt_context(builder->fmt, context), context->call),
        snapshot_location(builder->fmt->state->snapshot, context->site));
}
