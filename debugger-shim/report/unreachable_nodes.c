#include "report/unreachable_nodes.h"

#include "report/json.h"

enum { SHOWN_REASONS = 4, SHOWN_NAMES = 6 };

/* Adds one note for all nodes that have the same reason as `first`, and returns their number. */
static guint add_note_for_reason(const struct node *first, const struct node *end, GPtrArray *notes)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (const struct node *node = first; node < end; node++)
        if (node->unreachable_reason == first->unreachable_reason && count++ < SHOWN_NAMES)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", node->name ?: "?");
    if (count > SHOWN_NAMES)
        g_string_append_printf(names, " and %u more", count - SHOWN_NAMES);
    g_ptr_array_add(notes,
                    g_strdup_printf("%s did not answer: %s", names->str, first->unreachable_reason ?: "?"));
    return count;
}

GPtrArray *unreachable_nodes_notes(const struct snapshot *snapshot)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) reasons = g_hash_table_new(NULL, NULL);
    guint left = snapshot->unreachable_nodes ? snapshot->unreachable_nodes->len : 0;
    FOR_EACH (const struct node, node, snapshot->unreachable_nodes)
        if (g_hash_table_size(reasons) < SHOWN_REASONS &&
            g_hash_table_add(reasons, (void *)node->unreachable_reason))
            left -= add_note_for_reason(node, node_end, notes);
    if (left > 0)
        g_ptr_array_add(notes, g_strdup_printf("`--json` lists %u more that did not answer", left));
    return notes;
}

json_t *unreachable_nodes_put_json(const struct snapshot *snapshot, json_t *document)
{
    json_auto_t *nodes = json_array();
    FOR_EACH (const struct node, node, snapshot->unreachable_nodes)
        json_array_append_new(nodes, json_pack("{soso}", "host", json_text(node->name), "why",
                                               json_text(node->unreachable_reason)));
    if (json_array_size(nodes) > 0)
        json_object_set(document, "silent_nodes", nodes);
    return document;
}
