#include "report/html/rank_tables.h"

#include "diagnose/private_comms.h"
#include "report/comm_names.h"
#include "report/format.h"
#include "report/format_waits.h"
#include "report/html/columns.h"
#include "report/html/rank_details.h"
#include "report/html/string_table.h"
#include "report/json.h"

enum {
    MAX_BYTES = 4 << 20,
    MAX_MESSAGES = 2000000,
    LONGEST_QUEUE = 1 << 16,
    MAX_DEPS = 64,
    MAX_SHOWN_DATA = 1024,
    PRIORITY_CULPRITS = 16,
    PRIORITY_LENGTH = 256, /* their lists keep this length when others are cut shorter */
};

/* Special values of a peer, a tag or a size, besides RECORD_ANY. app/data.js repeats them. */
enum { VALUE_UNREAD = -2, VALUE_ABSENT = -3 };
G_STATIC_ASSERT(RECORD_ANY == -1);

struct table_inputs {
    const struct wait_state *state;
    const struct class_graph *graph;
    struct locations *locations;
    struct frames *frames;
    struct formatter *fmt;
    rankset *priority; /* their stacks are added before the page can fill up */
};

struct rank_tables {
    const struct table_inputs *inputs;
    guint longest_list;
    struct formatter *fmt;
    struct string_table *strings;
    GHashTable *rankset_strings; /* an index into `strings`, by rank set */
    struct columns *ranks, *threads, *deps, *messages, *partial_queues;
};

static guint room_for(const struct rank_tables *tables, int rank)
{
    return MAX(tables->longest_list, rankset_has(tables->inputs->priority, rank) ? PRIORITY_LENGTH : 0);
}

static int64_t value_or_unread(int64_t value, bool unread)
{
    return unread || value < RECORD_ANY ? VALUE_UNREAD : value;
}

static int string_of_ranks(const struct rank_tables *tables, const rankset *ranks)
{
    int text = GPOINTER_TO_INT(g_hash_table_lookup(tables->rankset_strings, ranks));
    if (ranks && !text) {
        text = string_table_take(tables->strings, rankset_format_with_noun(ranks));
        g_hash_table_insert(tables->rankset_strings, (void *)ranks, GINT_TO_POINTER(text));
    }
    return text;
}

static void add_dep(const struct rank_tables *tables, int64_t thread, const struct wait *wait,
                    const struct dependency *dep)
{
    struct formatter *fmt = tables->fmt;
    const char *call = dep->call ?: wait->call ?: fmt_call(wait);
    bool is_message = dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND;
    if (is_message)
        call = fmt_printf(fmt, "%s %s", call, dep->kind == DEP_RECEIVE ? "from" : "to");
    else if (dep->kind == DEP_COLLECTIVE)
        call = fmt_collective(fmt, dep);
    bool names_comm = is_message || (dep->context && dep->kind != DEP_COLLECTIVE);
    COLUMNS_ADD(tables->deps, thread, string_table_add(tables->strings, call),
                is_message ? value_or_unread(dep->peer, false) : VALUE_ABSENT,
                is_message ? value_or_unread(dep->tag, false) : VALUE_ABSENT,
                names_comm ? string_table_add(tables->strings, fmt_comm_of_dep(fmt, dep)) : 0,
                is_message ? 0 : string_of_ranks(tables, dep->awaited), dep->status != NOT_BLOCKED);
}

/* The operations that lack a partner are listed first, so that they survive a cut. */
static void add_wait(const struct rank_tables *tables, int rank, const struct wait *wait)
{
    const GArray *threads = snapshot_rank(tables->inputs->state->snapshot, rank)->threads;
    bool is_in_library = wait->library_call && g_strcmp0(wait->library_call, wait->call) != 0;
    guint room = CLAMP(room_for(tables, rank), 1, MAX_DEPS), count = wait->deps->len;
    int64_t thread = COLUMNS_ADD(
        tables->threads, rank, wait->thread - (const struct thread *)threads->data, 1,
        string_table_add(tables->strings, fmt_call(wait)),
        string_table_add(tables->strings, is_in_library ? wait->call : NULL), wait->mode == WAITS_BY_POLLING,
        wait->lasted_ns ? string_table_take(tables->strings, format_duration(wait->lasted_ns)) : 0,
        locations_add(tables->inputs->locations, shown_wait_location(wait)),
        frames_add(tables->inputs->frames, rank, wait->thread), count - MIN(count, room));
    for (int under_way = 0; under_way <= 1; under_way++) {
        FOR_EACH (const struct dependency, dep, wait->deps) {
            if (room > 0 && (dep->status == NOT_BLOCKED) == under_way) {
                add_dep(tables, thread, wait, dep);
                room--;
            }
        }
    }
}

/* Threads outside MPI that have the same stack, such as an idle pool, share a row. */
static void add_other_threads(const struct rank_tables *tables, int rank)
{
    struct pool {
        int frame, position, count;
    };
    const struct table_inputs *inputs = tables->inputs;
    g_autoptr(GArray) pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
    int position = -1;
    FOR_EACH (const struct thread, thread, snapshot_rank(inputs->state->snapshot, rank)->threads) {
        position++;
        if (rank_state_find_wait(&inputs->state->ranks[rank], thread->tid) ||
            stack_is_mpi_helper(thread->stack))
            continue;
        struct pool own = { frames_add(inputs->frames, rank, thread), position, 1 };
        guint i = 0;
        while (i < pools->len && g_array_index(pools, struct pool, i).frame != own.frame)
            i++;
        if (i < pools->len)
            g_array_index(pools, struct pool, i).count++;
        else
            g_array_append_val(pools, own);
    }
    FOR_EACH (const struct pool, pool, pools)
        COLUMNS_ADD(tables->threads, rank, pool->position, pool->count, 0, 0, false, 0, 0, pool->frame, 0);
}

static char *format_entry_contents(const struct queue_entry *entry)
{
    if (!entry->data)
        return entry->data_unread_reason ? g_strdup_printf("(%s)", entry->data_unread_reason) : NULL;
    g_autoptr(GBytes) start =
        g_bytes_new_from_bytes(entry->data, 0, MIN(g_bytes_get_size(entry->data), MAX_SHOWN_DATA));
    return format_contents(start, entry->bytes);
}

static void add_message(const struct rank_tables *tables, int rank, int op_class,
                        const struct queue_entry *entry)
{
    struct string_table *strings = tables->strings;
    bool is_private = private_comms_has(tables->inputs->state, entry->comm_id);
    const char *comm = is_private ? "private to a library"
                       : comm_name_is_given(entry->comm_name)
                           ? entry->comm_name
                           : fmt_comm(tables->fmt, rank, entry->comm_id, NULL);
    COLUMNS_ADD(tables->messages, rank, op_class,
                value_or_unread(entry->peer, entry->flags & MQSX_PEER_UNREAD),
                is_private ? VALUE_ABSENT : value_or_unread(entry->tag, entry->flags & MQSX_TAG_UNREAD),
                value_or_unread(entry->bytes, entry->bytes < 0 || (entry->flags & MQSX_BYTES_UNREAD)),
                string_table_add(strings, comm), string_table_add(strings, entry->call),
                locations_add(tables->inputs->locations,
                              snapshot_location(tables->inputs->state->snapshot, entry->site)),
                string_table_take(strings, format_entry_contents(entry)));
}

static void add_queue(const struct rank_tables *tables, int rank, int op_class)
{
    const struct queue *queue = &snapshot_rank(tables->inputs->state->snapshot, rank)->queues.of[op_class];
    guint room = room_for(tables, rank), count = 0;
    FOR_EACH (const struct queue_entry, entry, queue->entries)
        if (!(entry->flags & MQSX_INTERNAL) && ++count <= room)
            add_message(tables, rank, op_class, entry);
    if (queue->unread_reason || !queue->entries || count > room)
        COLUMNS_ADD(tables->partial_queues, rank, op_class, !queue->entries,
                    string_table_add(tables->strings, queue->unread_reason), count - MIN(count, room));
}

static void add_rank(const struct rank_tables *tables, int i)
{
    const struct table_inputs *inputs = tables->inputs;
    const struct rank *rank = snapshot_rank(inputs->state->snapshot, i);
    COLUMNS_ADD(tables->ranks, inputs->graph->class_of[i], string_table_add(tables->strings, rank->id.host),
                rank->id.pid, string_table_add(tables->strings, rank->unread_reason),
                locations_add(inputs->locations, inputs->graph->shown_waits[i].location));
    FOR_EACH (const struct wait, wait, inputs->state->ranks[i].waits)
        add_wait(tables, i, wait);
    add_other_threads(tables, i);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        add_queue(tables, i, op_class);
}

static json_t *tables_json(const struct table_inputs *inputs, guint longest_list)
{
    json_t *json = json_object();
    SCOPED(string_table) *strings = string_table_new(json);
    g_autoptr(GHashTable) rankset_strings = g_hash_table_new(NULL, NULL);
    SCOPED(columns) *ranks = columns_new("rankClass host pid unreadReason location");
    SCOPED(columns) *threads =
        columns_new("rank position count call mpiCall polls lasted location frame awaitedLeftOut");
    SCOPED(columns) *deps = columns_new("thread call peer tag comm ranks isBlocked");
    SCOPED(columns) *messages = columns_new("rank queue peer tag bytes comm call location data");
    SCOPED(columns) *partial_queues = columns_new("rank queue unknown why leftOut");
    const struct rank_tables tables = { inputs, longest_list, inputs->fmt, strings,  rankset_strings,
                                        ranks,  threads,      deps,        messages, partial_queues };
    for (int rank = 0; rank < inputs->state->size; rank++)
        add_rank(&tables, rank);
    json_object_update_new(json,
                           json_pack("{sososososo}", "ranks", columns_json(ranks), "threads",
                                     columns_json(threads), "awaited", columns_json(deps), "messages",
                                     columns_json(messages), "partialQueues", columns_json(partial_queues)));
    return json;
}

/* Returns how many entries are listed if each queue is cut to `longest_list`. */
static size_t count_messages(const struct snapshot *snapshot, guint longest_list)
{
    size_t count = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        for (const struct queue *queue = rank->queues.of; queue < rank->queues.of + QUEUE_CLASSES; queue++)
            count += queue->entries ? MIN(queue->entries->len, longest_list) : 0;
    return count;
}

static guint longest_list_within(const struct snapshot *snapshot, guint longest_list, size_t max_messages)
{
    while (count_messages(snapshot, longest_list) > max_messages)
        longest_list /= 2;
    return longest_list;
}

/* Returns the ranks that a reader sees first: the linked ones, some culprits, and the first rank of each
 * class. */
static rankset *find_priority_ranks(const struct diagnosis *diagnosis, const struct class_graph *graph,
                                    const rankset *linked)
{
    rankset *priority = g_array_copy((rankset *)linked);
    FOR_EACH (const struct rank_class, class, graph->classes)
        rankset_add(priority, rankset_first(class->ranks));
    int count = 0;
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        FOR_EACH_RANK (rank, finding->culprits)
            if (count++ < PRIORITY_CULPRITS)
                rankset_add(priority, rank);
    return priority;
}

void rank_tables_put(struct formatter *fmt, const struct diagnosis *diagnosis,
                     const struct class_graph *graph, const rankset *linked, struct locations *locations,
                     struct frames *frames, json_t *page)
{
    const struct snapshot *snapshot = diagnosis->state->snapshot;
    g_autoptr(rankset) priority = find_priority_ranks(diagnosis, graph, linked);
    FOR_EACH_RANK (rank, priority)
        FOR_EACH (const struct thread, thread, snapshot_rank(snapshot, rank)->threads)
            frames_add(frames, rank, thread);
    json_object_set_new(page, "priorityRanks", json_ranks(priority));
    rank_details_put(diagnosis->state, priority, locations, page);
    const struct table_inputs inputs = { diagnosis->state, graph, locations, frames, fmt, priority };
    guint longest_list = longest_list_within(snapshot, LONGEST_QUEUE, MAX_MESSAGES);
    for (;;) {
        json_auto_t *tables = tables_json(&inputs, longest_list);
        size_t bytes = json_dumpb(tables, NULL, 0, JSON_COMPACT);
        if (bytes <= MAX_BYTES || longest_list == 0) {
            json_object_update(page, tables);
            return;
        }
        size_t listed = count_messages(snapshot, longest_list);
        longest_list = listed ? longest_list_within(snapshot, longest_list, listed * MAX_BYTES / bytes) : 0;
    }
}
