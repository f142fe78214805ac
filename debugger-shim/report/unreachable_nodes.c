#include "report/unreachable_nodes.h"

#include "report/json.h"
#include "report/table.h"

enum { SHOWN_REASONS = 4, SHOWN_NAMES = 6 };

/* Prints one note for all nodes that have the same reason as `first`, and returns their number. */
static guint print_nodes_with_reason(const struct node *first, const struct node *end,
                                     const struct report_options *options)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (const struct node *node = first; node < end; node++)
        if (node->unreachable_reason == first->unreachable_reason && count++ < SHOWN_NAMES)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", node->name ?: "?");
    if (count > SHOWN_NAMES)
        g_string_append_printf(names, " and %u more", count - SHOWN_NAMES);
    print_note(options, "%s did not answer: %s", names->str, first->unreachable_reason ?: "?");
    return count;
}

void unreachable_nodes_print(const struct snapshot *snapshot, const struct report_options *options)
{
    g_autoptr(GHashTable) reasons = g_hash_table_new(NULL, NULL);
    guint left = snapshot->unreachable_nodes ? snapshot->unreachable_nodes->len : 0;
    FOR_EACH (const struct node, node, snapshot->unreachable_nodes)
        if (g_hash_table_size(reasons) < SHOWN_REASONS &&
            g_hash_table_add(reasons, (void *)node->unreachable_reason))
            left -= print_nodes_with_reason(node, node_end, options);
    if (left > 0)
        print_note(options, "`--json` lists %u more that did not answer", left);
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
