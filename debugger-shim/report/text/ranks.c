/* Lists a job's process table, for `mpiwhy ranks`. */
#include "report/json.h"
#include "report/table.h"
#include "report/text/listings.h"
#include "report/unreachable_nodes.h"

static json_t *rank_json(int index, const struct rank *rank)
{
    const char *presence = rank_lacks_process(rank) ? "absent" : rank->id.pid ? "here" : "unseen";
    return json_pack("{sisisisosososo ss sb}", "rank", index, "world", rank->id.world, "world_rank",
                     rank->id.world_rank, "parent",
                     rank->id.parent >= 0 ? json_integer(rank->id.parent) : json_null(), "host",
                     json_text(rank->id.host), "pid", rank->id.pid ? json_integer(rank->id.pid) : json_null(),
                     "executable", json_text(rank->id.executable), "presence", presence, "local",
                     g_strcmp0(rank->id.host, g_get_host_name()) == 0);
}

static void add_rank_row(struct table *table, int index, const struct rank *rank, bool many_worlds)
{
    table_row(table);
    table_cell(table, "%d", index);
    table_take(table, many_worlds ? g_strdup_printf("%d.%d", rank->id.world, rank->id.world_rank) : NULL);
    table_take(table, !many_worlds           ? NULL
                      : rank->id.parent >= 0 ? g_strdup_printf("%d", rank->id.parent)
                                             : g_strdup("-"));
    table_cell(table, "%s", rank->id.host ?: "?");
    table_take(table, rank->id.pid ? g_strdup_printf("%d", rank->id.pid) : g_strdup("-"));
    table_cell(table, "%s",
               rank_lacks_process(rank) ? "(exited, or not started yet)"
               : rank->id.pid           ? rank->id.executable ?: "?"
                                        : "(cannot be seen from here)");
    table_style(table, rank->id.pid && !rank_lacks_process(rank) ? STYLE_PLAIN : STYLE_WARNING);
}

void report_ranks(const struct snapshot *snapshot, const struct report_options *options)
{
    bool many_worlds = snapshot_rank(snapshot, snapshot_size(snapshot) - 1)->id.world > 0;
    json_auto_t *array = json_array();
    SCOPED(table) *table = table_new("");
    table_head(table, "RANK", many_worlds ? "WORLD.RANK" : "", many_worlds ? "PARENT" : "", "HOST", "PID",
               "PROGRAM", NULL);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        if (report_includes_rank(options, i) && options->json)
            json_array_append_new(array, rank_json(i, rank));
        else if (report_includes_rank(options, i))
            add_rank_row(table, i, rank, many_worlds);
    }
    if (options->json) {
        json_print_document(unreachable_nodes_put_json(snapshot, json_pack("{sO}", "ranks", array)),
                            options->out);
        return;
    }
    table_print(table, options);
    print_notes(options, unreachable_nodes_notes(snapshot));
}
