/* Lists each rank's message queues, for `mpiwhy queues`. */
#include "report/comm_names.h"
#include "report/format.h"
#include "report/json.h"
#include "report/table.h"
#include "report/text/listings.h"
#include "report/text/notes.h"
#include "report/unreachable_nodes.h"

#include <inttypes.h>

static const struct {
    const char *key, *row, *direction;
} queue_names[QUEUE_CLASSES] = {
    [mqs_pending_sends] = { "sends", "send", "to" },
    [mqs_pending_receives] = { "receives", "receive", "from" },
    [mqs_unexpected_messages] = { "unexpected", "unexpected", "from" },
};

static const char *const source_names[] = {
#define MQSX_SOURCE(constant, bit, name, ...) [bit] = (name),
#include "mqd/sources.def"
};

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

/* The entries of a long queue differ mostly in their numbers. The other details are formatted once and
 * cached. */
struct entry_details {
    struct queue_entry entry;
    char *before, *after; /* JSON: the keys before and after the numbers. Text: two cells */
};

static guint hash_details(const void *data)
{
    const struct queue_entry *entry = data;
    return (guint)record_hash(entry->comm_id ^ record_hash(entry->site));
}

static gboolean details_equal(const void *left, const void *right)
{
    const struct queue_entry *a = left, *b = right;
    return a->comm_id == b->comm_id && a->comm_name == b->comm_name && a->sources == b->sources &&
           a->flags == b->flags && a->call == b->call && a->site == b->site &&
           a->data_unread_reason == b->data_unread_reason;
}

static void details_free(void *data)
{
    struct entry_details *details = data;
    g_free(details->before);
    g_free(details->after);
    g_free(details);
}

struct lister {
    const struct snapshot *snapshot;
    const struct report_options *options;
    GHashTable *details_cache;
    struct formatter *fmt; /* NULL unless the text has to describe a communicator without a name */
};

static char *json_keys(json_t *object)
{
    char *keys = json_dumps(object, JSON_ENSURE_ASCII | JSON_EMBED);
    json_decref(object);
    return keys;
}

static void format_details_as_json(const struct snapshot *snapshot, struct entry_details *details)
{
    const struct queue_entry *entry = &details->entry;
    json_t *comm = json_object(), *rest = json_object(), *sources = json_array();
    json_put_text(comm, "comm", entry->comm_name);
    json_object_set_new(comm, "comm_id", json_sprintf("%" PRIx64, entry->comm_id));
    details->before = json_keys(comm);
    g_auto(GStrv) names = sources_of(entry);
    for (char **name = names; *name; name++)
        json_array_append_new(sources, json_string(*name));
    json_object_set_new(rest, "sources", sources);
    if (entry->flags & MQSX_INTERNAL)
        json_object_set_new(rest, "internal", json_true());
    json_put_text(rest, "data_unknown", entry->data_unread_reason);
    json_put_text(rest, "call", entry->call);
    json_put_location(rest, snapshot_location(snapshot, entry->site));
    details->after = json_keys(rest);
}

static void format_details_as_text(const struct snapshot *snapshot, struct entry_details *details)
{
    const struct queue_entry *entry = &details->entry;
    g_auto(GStrv) sources = sources_of(entry);
    g_autofree char *location = format_location(snapshot_location(snapshot, entry->site));
    details->before = g_strjoinv("+", sources);
    if (entry->flags & MQSX_INTERNAL)
        details->after = g_strdup("MPI's own");
    else
        details->after = entry->call ? g_strjoin(" at ", entry->call, location, NULL) : g_strdup("-");
}

static const struct entry_details *find_details(const struct lister *lister, const struct queue_entry *entry)
{
    struct entry_details *details = g_hash_table_lookup(lister->details_cache, entry);
    if (!details) {
        details = g_new(struct entry_details, 1);
        details->entry = *entry;
        (lister->options->json ? format_details_as_json : format_details_as_text)(lister->snapshot, details);
        g_hash_table_add(lister->details_cache, details);
    }
    return details;
}

static void print_json_wildcard(const char *key, int value, FILE *out)
{
    if (value == RECORD_ANY)
        fprintf(out, ", \"%s\": null", key);
    else
        fprintf(out, ", \"%s\": %d", key, value);
}

static void print_json_entry(const struct lister *lister, const struct queue_entry *entry)
{
    FILE *out = lister->options->out;
    const struct entry_details *details = find_details(lister, entry);
    fprintf(out, "{%s", details->before);
    if (!(entry->flags & MQSX_PEER_UNREAD))
        print_json_wildcard("peer", entry->peer, out);
    if (!(entry->flags & MQSX_TAG_UNREAD))
        print_json_wildcard("tag", entry->tag, out);
    if (!(entry->flags & MQSX_BYTES_UNREAD))
        fprintf(out, ", \"bytes\": %" PRId64, entry->bytes);
    g_autofree char *hex = entry->data ? format_hex(entry->data, "") : NULL;
    if (hex)
        fprintf(out, ", \"data\": \"%s\"", hex);
    fprintf(out, ", %s}", details->after);
}

static void print_json_rank(const struct lister *lister, int rank)
{
    FILE *out = lister->options->out;
    json_t *unknown = json_object();
    fprintf(out, "{\"rank\": %d", rank);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        const struct queue *queue = &snapshot_rank(lister->snapshot, rank)->queues.of[op_class];
        fprintf(out, ", \"%s\": %s", queue_names[op_class].key, queue->entries ? "[" : "null");
        size_t shown = 0;
        FOR_EACH (const struct queue_entry, entry, queue->entries) {
            if (is_shown(entry, lister->options)) {
                fputs(shown++ ? ", " : "", out);
                print_json_entry(lister, entry);
            }
        }
        fputs(queue->entries ? "]" : "", out);
        json_put_text(unknown, queue_names[op_class].key, queue->unread_reason);
    }
    g_autofree char *reasons = json_keys(unknown);
    fprintf(out, ", \"unknown\": {%s}}", reasons);
}

/* The document is streamed, because a Jansson tree would take a kilobyte for each entry. */
static void print_json(const struct lister *lister)
{
    FILE *out = lister->options->out;
    json_begin_document(out);
    fputs("\"ranks\": [", out);
    size_t shown = 0;
    for (int rank = 0; rank < snapshot_size(lister->snapshot); rank++) {
        if (report_includes_rank(lister->options, rank)) {
            fputs(shown++ ? ", " : "", out);
            print_json_rank(lister, rank);
        }
    }
    g_autofree char *unreachable = json_keys(unreachable_nodes_put_json(lister->snapshot, json_object()));
    fprintf(out, "]%s%s}\n", unreachable && *unreachable ? ", " : "", unreachable ?: "");
}

static char *format_value(int value, bool unread)
{
    return unread ? g_strdup("?") : value == RECORD_ANY ? g_strdup("any") : g_strdup_printf("%d", value);
}

static void add_entry_row(struct table *table, const struct lister *lister, int rank, int op_class,
                          const struct queue_entry *entry)
{
    g_autofree char *peer = format_value(entry->peer, entry->flags & MQSX_PEER_UNREAD);
    const struct entry_details *details = find_details(lister, entry);
    table_row(table);
    table_cell(table, "%d", rank);
    table_cell(table, "%s", queue_names[op_class].row);
    table_style(table, op_class == mqs_unexpected_messages ? STYLE_WARNING : STYLE_PLAIN);
    table_cell(table, "%s %s", queue_names[op_class].direction, peer);
    table_take(table, format_value(entry->tag, entry->flags & MQSX_TAG_UNREAD));
    table_take(table,
               entry->flags & MQSX_BYTES_UNREAD ? g_strdup("?") : g_strdup_printf("%" PRId64, entry->bytes));
    table_cell(table, "%s",
               comm_name_is_given(entry->comm_name) ? entry->comm_name
                                                    : fmt_comm(lister->fmt, rank, entry->comm_id, NULL));
    table_take(table, g_strdup(details->before));
    table_take(table, g_strdup(details->after));
    table_style(table, STYLE_LOCATION);
    if (entry->data)
        table_take(table, format_contents(entry->data, entry->bytes));
    else if (entry->data_unread_reason)
        table_cell(table, "(%s)", entry->data_unread_reason);
}

static void note_unread_queues(struct notes *notes, int rank, const struct queue *queues, bool listed_some)
{
    bool all_alike = true, all_complete = true, some_seen = false;
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        all_alike &= !queues[op_class].entries && queues[op_class].unread_reason == queues[0].unread_reason;
        all_complete &= !queues[op_class].unread_reason;
        some_seen |= queues[op_class].entries != NULL;
    }
    if (all_alike)
        notes_add(notes, rank, "all queues unknown: %s", queues[0].unread_reason);
    else if (!listed_some && some_seen)
        notes_add(notes, rank,
                  all_complete ? "all queues empty" : "no entries in the parts that could be read");
    for (int op_class = 0; !all_alike && op_class < QUEUE_CLASSES; op_class++)
        if (queues[op_class].unread_reason)
            notes_add(notes, rank, "%s queue %s: %s", queue_names[op_class].row,
                      queues[op_class].entries ? "seen in part" : "unknown", queues[op_class].unread_reason);
}

static void print_text(const struct lister *lister)
{
    const struct snapshot *snapshot = lister->snapshot;
    const struct report_options *options = lister->options;
    SCOPED(table) *table = table_new("");
    SCOPED(notes) *notes = notes_new();
    table_head(table, "RANK", "QUEUE", "PEER", "TAG", "BYTES", "COMMUNICATOR", "SOURCE", "CALL",
               options->data ? "DATA" : NULL, NULL);
    size_t rows = 0;
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        if (!report_includes_rank(options, rank))
            continue;
        const struct queue *queues = snapshot_rank(snapshot, rank)->queues.of;
        size_t rows_before = rows;
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
            FOR_EACH (const struct queue_entry, entry, queues[op_class].entries) {
                if (is_shown(entry, options)) {
                    add_entry_row(table, lister, rank, op_class, entry);
                    rows++;
                }
            }
        }
        note_unread_queues(notes, rank, queues, rows > rows_before);
        const char *record_reason = snapshot_rank(snapshot, rank)->queues.record_unread_reason;
        if (record_reason && queues[mqs_pending_receives].entries)
            notes_add(notes, rank, "no call sites: %s", record_reason);
    }
    if (rows > 0)
        table_print(table, options);
    notes_print(notes, rows > 0, options);
    print_notes(options, unreachable_nodes_notes(snapshot));
}

static bool has_unnamed_comm(const struct queue *queue, const struct report_options *options)
{
    for (guint i = 0; queue->entries && i < queue->entries->len; i++) {
        const struct queue_entry *entry = &g_array_index(queue->entries, struct queue_entry, i);
        if (is_shown(entry, options) && !comm_name_is_given(entry->comm_name))
            return true;
    }
    return false;
}

static bool lists_unnamed_comm(const struct snapshot *snapshot, const struct report_options *options)
{
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
            if (has_unnamed_comm(&snapshot_rank(snapshot, rank)->queues.of[op_class], options))
                return true;
    return false;
}

void report_queues(const struct snapshot *snapshot, const struct report_options *options)
{
    g_autoptr(GHashTable) details_cache =
        g_hash_table_new_full(hash_details, details_equal, details_free, NULL);
    SCOPED(wait_state) *state =
        !options->json && lists_unnamed_comm(snapshot, options) ? wait_state_new(snapshot) : NULL;
    SCOPED(formatter) *fmt = state ? formatter_new(state) : NULL;
    (options->json ? print_json : print_text)(&(struct lister){ snapshot, options, details_cache, fmt });
}
