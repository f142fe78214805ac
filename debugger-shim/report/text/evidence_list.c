#include "report/text/evidence_list.h"

#include "report/format.h"

static void clear_row(void *row)
{
    g_array_unref(((struct evidence *)row)->ranks);
}

GArray *evidence_rows_new(void)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    g_array_set_clear_func(rows, clear_row);
    return rows;
}

struct evidence_list evidence_list_begin(struct formatter *fmt, const struct finding *finding)
{
    return (struct evidence_list){ fmt, fmt->state, finding, evidence_rows_new(),
                                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

static int compare_kinds(const void *left, const void *right)
{
    return (int)((const struct evidence *)left)->kind - (int)((const struct evidence *)right)->kind;
}

GArray *evidence_list_end(struct evidence_list *list)
{
    g_hash_table_unref(list->by_text);
    const struct finding *finding = list->finding;
    enum blame blame = finding->error ? BLAME_CERTAIN : finding->blame;
    FOR_EACH (struct evidence, row, list->rows) {
        rankset_normalize(row->ranks);
        /* Where ranks wait after they went out of step is not the mistake. */
        row->is_culprit &= blame != BLAME_NOBODY &&
                           (!finding->out_of_step || row->kind == EVIDENCE_OUT_OF_STEP || finding->error);
        row->is_likely = row->is_culprit && blame == BLAME_LIKELY;
    }
    g_array_sort(list->rows, compare_kinds); /* stable */
    return list->rows;
}

rankset *evidence_list_add(struct evidence_list *list, struct evidence model)
{
    model.ranks = rankset_new();
    model.path = model.path ?: call_paths_get(list->fmt->paths, NULL, model.location);
    g_array_append_val(list->rows, model);
    return model.ranks;
}

rankset *evidence_list_share(struct evidence_list *list, struct evidence model)
{
    g_autofree char *where = format_location(model.location);
    g_autofree char *text = g_strdup_printf("%d %d %p %s %s %s %s %s", model.kind, model.is_culprit,
                                            (void *)model.path, model.verb.for_one ?: "", model.link ?: "",
                                            model.what, where ?: "", model.remark ?: "");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(list->by_text, text));
    if (number)
        return g_array_index(list->rows, struct evidence, number - 1).ranks;
    g_hash_table_insert(list->by_text, g_steal_pointer(&text), GUINT_TO_POINTER(list->rows->len + 1));
    return evidence_list_add(list, model);
}
