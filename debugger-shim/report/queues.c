#include "report/json.h"
#include "report/notes.h"
#include "report/report.h"
#include "report/table.h"
#include "report/words.h"

#include <inttypes.h>

static const struct {
    const char *key, *row, *direction;
} queue_names[QUEUE_CLASSES] = {
    [mqs_pending_sends] = { "sends", "send", "to" },
    [mqs_pending_receives] = { "receives", "receive", "from" },
    [mqs_unexpected_messages] = { "unexpected", "unexpected", "from" },
};

/* By the bits of enum mqsx_source. */
static const char *const source_names[] = { "recorder", "ledger", "ucx", "ch4", "ch3", "ob1", "dll" };

static bool is_shown(const struct queue_entry *entry, const struct report_options *options)
{
    return options->all || !(entry->flags & MQSX_INTERNAL);
}

static GStrv sources_of(const struct queue_entry *entry)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t bit = 0; bit < G_N_ELEMENTS(source_names); bit++)
        if (entry->sources >> bit & 1)
            g_strv_builder_add(names, source_names[bit]);
    return g_strv_builder_end(names);
}

static json_t *entry_json(const struct snapshot *snapshot, const struct queue_entry *entry)
{
    json_t *object = json_object(), *sources = json_array();
    json_put_text(object, "comm", entry->comm_name);
    json_object_set_new(object, "comm_id", json_sprintf("%" PRIx64, entry->comm_id));
    if (!(entry->flags & MQSX_PEER_UNREAD))
        json_object_set_new(object, "peer", json_wildcard(entry->peer));
    if (!(entry->flags & MQSX_TAG_UNREAD))
        json_object_set_new(object, "tag", json_wildcard(entry->tag));
    if (!(entry->flags & MQSX_BYTES_UNREAD))
        json_object_set_new(object, "bytes", json_integer(entry->bytes));
    g_auto(GStrv) names = sources_of(entry);
    for (char **name = names; *name; name++)
        json_array_append_new(sources, json_string(*name));
    json_object_set_new(object, "sources", sources);
    if (entry->flags & MQSX_INTERNAL)
        json_object_set_new(object, "internal", json_true());
    if (entry->data)
        json_object_set_new(object, "data", json_hex(entry->data));
    json_put_text(object, "data_unknown", entry->data_gap);
    json_put_text(object, "call", entry->call);
    json_put_place(object, snapshot_place(snapshot, entry->site));
    return object;
}

static json_t *rank_json(const struct snapshot *snapshot, int rank, const struct report_options *options)
{
    json_t *object = json_pack("{si}", "rank", rank), *unknown = json_object();
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        const struct queue *queue = &snapshot_rank(snapshot, rank)->queues.of[op_class];
        json_t *entries = queue->entries ? json_array() : json_null();
        FOR_EACH (const struct queue_entry, entry, queue->entries)
            if (is_shown(entry, options))
                json_array_append_new(entries, entry_json(snapshot, entry));
        json_object_set_new(object, queue_names[op_class].key, entries);
        json_put_text(unknown, queue_names[op_class].key, queue->gap);
    }
    json_object_set_new(object, "unknown", unknown);
    return object;
}

static char *spell_value(int value, bool unread)
{
    return unread ? g_strdup("?") : value == RECORD_ANY ? g_strdup("any") : g_strdup_printf("%d", value);
}

static char *spell_origin(const struct snapshot *snapshot, const struct queue_entry *entry)
{
    g_autofree char *place = words_place(snapshot_place(snapshot, entry->site));
    if (entry->flags & MQSX_INTERNAL)
        return g_strdup("MPI's own");
    return entry->call ? g_strjoin(" at ", entry->call, place, NULL) : g_strdup("-");
}

static void add_entry_row(struct table *table, const struct snapshot *snapshot, int rank, int op_class,
                          const struct queue_entry *entry)
{
    g_autofree char *peer = spell_value(entry->peer, entry->flags & MQSX_PEER_UNREAD);
    g_auto(GStrv) sources = sources_of(entry);
    table_row(table);
    table_cell(table, "%d", rank);
    table_cell(table, "%s", queue_names[op_class].row);
    table_cell(table, "%s %s", queue_names[op_class].direction, peer);
    table_take(table, spell_value(entry->tag, entry->flags & MQSX_TAG_UNREAD));
    table_take(table,
               entry->flags & MQSX_BYTES_UNREAD ? g_strdup("?") : g_strdup_printf("%" PRId64, entry->bytes));
    table_cell(table, "%s", entry->comm_name ?: "?");
    table_take(table, g_strjoinv("+", sources));
    table_take(table, spell_origin(snapshot, entry));
    if (entry->data)
        table_take(table, words_contents(entry->data, entry->bytes));
    else if (entry->data_gap)
        table_cell(table, "(%s)", entry->data_gap);
}

static void note_gaps(struct notes *notes, int rank, const struct queue *queues, bool listed_some)
{
    bool all_alike = true, all_whole = true, some_seen = false;
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        all_alike &= !queues[op_class].entries && queues[op_class].gap == queues[0].gap;
        all_whole &= !queues[op_class].gap;
        some_seen |= queues[op_class].entries != NULL;
    }
    if (all_alike)
        notes_add(notes, rank, "all queues unknown: %s", queues[0].gap);
    else if (!listed_some && some_seen)
        notes_add(notes, rank, all_whole ? "all queues empty" : "nothing in what could be read");
    for (int op_class = 0; !all_alike && op_class < QUEUE_CLASSES; op_class++)
        if (queues[op_class].gap)
            notes_add(notes, rank, "%s queue %s: %s", queue_names[op_class].row,
                      queues[op_class].entries ? "seen in part" : "unknown", queues[op_class].gap);
}

static void print_text(const struct snapshot *snapshot, const struct report_options *options)
{
    SCOPED(table) *table = table_new("");
    SCOPED(notes) *notes = notes_new();
    table_head(table, "RANK", "QUEUE", "PEER", "TAG", "BYTES", "COMMUNICATOR", "SOURCE", "CALL",
               options->data ? "DATA" : NULL, NULL);
    size_t rows = 0;
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        if (!report_covers(options, rank))
            continue;
        const struct queue *queues = snapshot_rank(snapshot, rank)->queues.of;
        size_t rows_before = rows;
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
            FOR_EACH (const struct queue_entry, entry, queues[op_class].entries) {
                if (is_shown(entry, options)) {
                    add_entry_row(table, snapshot, rank, op_class, entry);
                    rows++;
                }
            }
        }
        note_gaps(notes, rank, queues, rows > rows_before);
        const char *record_gap = snapshot_rank(snapshot, rank)->queues.record_gap;
        if (record_gap && queues[mqs_pending_receives].entries)
            notes_add(notes, rank, "no call sites: %s", record_gap);
    }
    if (rows > 0)
        table_print(table, options->out);
    if (rows > 0 && !notes_are_empty(notes))
        fputc('\n', options->out);
    notes_print(notes, "", options->out);
}

void report_queues(const struct snapshot *snapshot, const struct report_options *options)
{
    if (!options->json) {
        print_text(snapshot, options);
        return;
    }
    json_t *ranks = json_array();
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        if (report_covers(options, rank))
            json_array_append_new(ranks, rank_json(snapshot, rank, options));
    json_print_document(json_pack("{so}", "ranks", ranks), options->out);
}
