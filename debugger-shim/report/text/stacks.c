/* Lists the merged stacks of all ranks, for `mpiwhy stacks`. */
#include "report/format.h"
#include "report/json.h"
#include "report/stack_tree.h"
#include "report/table.h"
#include "report/text/listings.h"
#include "report/text/notes.h"
#include "report/unreachable_nodes.h"

#include <inttypes.h>

/* The frames form a flat list, because a deep recursion would nest deeper than JSON readers allow. */
static void add_frames_json(json_t *frames, const struct stack_node *caller, json_t *caller_index)
{
    FOR_EACH_PTR (const struct stack_node, node, caller->callees) {
        json_auto_t *index = json_integer((json_int_t)json_array_size(frames));
        json_t *frame = json_pack("{sOsosI}", "caller", caller_index, "ranks", json_ranks(node->ranks),
                                  "threads", (json_int_t)node->threads);
        json_put_location(frame, &node->location);
        g_autofree char *offset = node->location.offset && node->location.module
                                      ? g_strdup_printf("0x%" PRIx64, node->location.offset)
                                      : NULL;
        json_put_text(frame, "offset", offset);
        json_array_append_new(frames, frame);
        add_frames_json(frames, node, index);
    }
}

static char *format_members(const struct stack_node *node)
{
    g_autofree char *ranks = rankset_format(node->ranks);
    if (node->threads == rankset_size(node->ranks))
        return g_steal_pointer(&ranks);
    return g_strdup_printf("%s (%zu threads)", ranks, node->threads);
}

/* Rows are indented only where the tree forks, so a deep stack stays narrow. */
static void add_rows(struct table *table, const struct stack_node *caller, const char *indent)
{
    bool is_root = caller->threads == 0, forks = caller->callees->len > 1 && !is_root;
    for (guint i = 0; i < caller->callees->len; i++) {
        const struct stack_node *node = caller->callees->pdata[i];
        bool is_last = i + 1 == caller->callees->len;
        if (is_root && i > 0)
            table_row(table);
        table_row(table);
        table_take(table, node->threads != caller->threads ? format_members(node) : NULL);
        table_style(table, STYLE_BOLD);
        table_cell(table, "%s%s%s", indent,
                   !forks    ? ""
                   : is_last ? "`- "
                             : "|- ",
                   node->location.function ?: "?");
        table_take(table, (node->location.offset ? format_line : format_frame)(&node->location));
        table_style(table, node->location.file ? STYLE_LOCATION : STYLE_PLAIN);
        g_autofree char *deeper = g_strconcat(indent, !forks ? "" : is_last ? "   " : "|  ", NULL);
        add_rows(table, node, deeper);
    }
}

void report_stacks(const struct snapshot *snapshot, const struct report_options *options)
{
    SCOPED(stack_node) *root = stack_tree_new(snapshot, options);
    SCOPED(notes) *unread = notes_new();
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        const char *reason = snapshot_rank(snapshot, rank)->unread_reason;
        if (!reason && rank_has_thread_in_io(snapshot_rank(snapshot, rank)))
            reason = "a thread seemed busy in I/O, so it was left running and its stack is not shown";
        reason = reason ?: snapshot_rank(snapshot, rank)->python_unread_reason;
        if (reason && report_includes_rank(options, rank))
            notes_add(unread, rank, "%s", reason);
    }
    if (options->json) {
        json_t *frames = json_array();
        add_frames_json(frames, root, json_null());
        json_print_document(unreachable_nodes_put_json(snapshot, json_pack("{soso}", "frames", frames,
                                                                           "unknown", notes_json(unread))),
                            options->out);
        return;
    }
    SCOPED(table) *table = table_new("");
    table_head(table, "RANKS", "FUNCTION", "WHERE", NULL);
    add_rows(table, root, "");
    table_print(table, options);
    notes_print(unread, true, options);
    print_notes(options, unreachable_nodes_notes(snapshot));
}
