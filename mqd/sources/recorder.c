#include "mqd/sources/recorder.h"

#include "mqd/list_guard.h"
#include "mqd/sources/recorder_contexts.h"
#include "mqd/sources/recorder_counts.h"
#include "mqd/sources/recorder_replay.h"
#include "mqd/sources/recorder_timing.h"

#include <string.h>

/* The rank's memory is untrusted, so every list and every table has a bound. */
enum { MAX_SLOTS = 1 << 22, MAX_THREADS = 1 << 14, MAX_NAMES = 1024, NAME_BYTES = 48 };

static const char damaged[] = "the recorder's memory is damaged";

bool recorder_add_row(struct recorder *recorder, enum record_table table, const void *row)
{
    return vector_append(&recorder->tables[table], row, record_row_size(table));
}

bool recorder_fetch_name(struct recorder *recorder, const struct debuggee *debuggee, const char **call)
{
    struct vector *names = &recorder->names;
    uint64_t address = (uint64_t)*call;
    if (!address)
        return true;
    size_t position;
    if (map_get(&recorder->name_positions, address, &position)) {
        *call = *VECTOR_AT(*names, char *, position);
        return true;
    }
    char *text = names->count < MAX_NAMES ? debugger_allocate(NAME_BYTES) : NULL;
    if (!text || !debuggee_read_string(debuggee, address, text, NAME_BYTES) ||
        !vector_append(names, &text, sizeof text)) {
        debugger_free(text);
        return false;
    }
    *call = text;
    return map_put(&recorder->name_positions, address, names->count - 1);
}

static bool read_threads(struct recorder_reader *reader, uint64_t first)
{
    struct remote_node node = { .next = first };
    for (struct list_guard walk = { 0 }; node.next;) {
        struct record_thread row = { 0 };
        if (walk.steps == MAX_THREADS || !list_guard_step(&walk, node.next) ||
            !reader_read_node(reader, RECORDER_TYPE_THREAD, RECORD_THREADS, node.next, &node, &row))
            return false;
        if (row.tid != 0 &&
            !(reader_fetch_name(reader, &row.call) && reader_fetch_name(reader, &row.poll_call) &&
              recorder_add_row(reader->recorder, RECORD_THREADS, &row)))
            return false;
    }
    return true;
}

static bool thread_has_serial(const struct recorder_reader *reader, int32_t tid, uint64_t serial)
{
    size_t row;
    return map_get(&reader->threads, (uint32_t)tid, &row) &&
           VECTOR_AT(reader->recorder->tables[RECORD_THREADS], struct record_thread, row)->serial == serial;
}

static bool read_operation(struct recorder_reader *reader, uint64_t address, struct remote_node *node_ret,
                           struct record_operation *row)
{
    if (!reader_read_node(reader, RECORDER_TYPE_OPERATION, RECORD_OPERATIONS, address, node_ret, row) ||
        (uint32_t)row->kind > OPERATION_OPAQUE)
        return false;
    /* The recorder keeps a context while it has operations, so a missing one means damage. */
    bool has_context = row->context != 0;
    row->context = recorder_context_index(reader, row->context);
    if (has_context && row->context < 0)
        return false;
    row->local_peer = row->peer;
    row->peer = recorder_world_rank(reader, row->context, row->peer);
    return row->call && reader_fetch_name(reader, &row->call);
}

static bool read_operations(struct recorder_reader *reader, uint64_t first)
{
    const struct vector *threads = &reader->recorder->tables[RECORD_THREADS];
    for (size_t i = threads->count; i-- > 0;)
        if (!map_put(&reader->threads, (uint32_t)VECTOR_AT(*threads, struct record_thread, i)->tid, i))
            return false;
    struct list_guard walk = { 0 };
    uint64_t array = 0, array_serial = 0;
    for (struct remote_node node = { .next = first }; node.next;) {
        struct record_operation row = { 0 };
        if (!list_guard_step(&walk, node.next) || !read_operation(reader, node.next, &node, &row))
            return false;
        /* For a request in a long array, the serial is the first field of the recorder's struct
         * request_array. */
        if (node.array && node.array != array) {
            array = node.array;
            if (!debuggee_read(reader->debuggee, array, &array_serial, sizeof array_serial))
                return false;
        }
        if (row.waiter &&
            !thread_has_serial(reader, row.waiter, node.array ? array_serial : node.waiter_serial))
            row.waiter = 0;
        if (!recorder_add_row(reader->recorder, RECORD_OPERATIONS, &row))
            return false;
    }
    return true;
}

static bool read_sends(struct recorder_reader *reader, const struct remote_state *state)
{
    for (size_t i = 0; i < state->send_slots; i++) {
        struct record_send send = { 0 };
        if (!reader_read(reader, RECORD_SENDS, state->sends, i, &send))
            return false;
        send.context = recorder_context_index(reader, send.context);
        if (send.context < 0)
            continue;
        send.peer = recorder_world_rank(reader, send.context, send.peer);
        if (!reader_fetch_name(reader, &send.call) ||
            !recorder_add_row(reader->recorder, RECORD_SENDS, &send))
            return false;
    }
    return true;
}

static bool read_past_calls(struct recorder_reader *reader, const struct remote_state *state)
{
    for (size_t i = 0; i < state->past_call_slots; i++) {
        struct record_past_call past = { 0 };
        size_t slot = (state->next_past_call + i) % state->past_call_slots;
        if (!reader_read(reader, RECORD_PAST_CALLS, state->past_calls, slot, &past))
            return false;
        if (!past.call)
            continue;
        past.context = recorder_context_index(reader, past.context);
        past.peer = recorder_world_rank(reader, past.context, past.peer);
        if (past.also_sends)
            past.send_peer = recorder_world_rank(reader, past.context, past.send_peer);
        if (!reader_fetch_name(reader, &past.call) ||
            !recorder_add_row(reader->recorder, RECORD_PAST_CALLS, &past))
            return false;
    }
    return true;
}

static bool read_journal(struct recorder_reader *reader, const struct remote_state *state)
{
    struct journal journal = { 0 };
    if (!reader_read(reader, RECORDER_TYPE_JOURNAL, state->journal, 0, &journal) ||
        journal.begun > JOURNAL_ENTRIES || journal.returned > journal.begun ||
        journal.returned + 1 < journal.begun)
        return false;
    if (journal.begun == 0)
        return true;
    struct journal_entry *entries = debugger_allocate(journal.begun * sizeof *entries);
    struct record_operation *rows = debugger_allocate(journal.begun * sizeof *rows);
    bool ok = entries && rows;
    for (size_t i = 0; ok && i < journal.begun; i++) {
        struct remote_node cached = { 0 };
        ok = reader_read(reader, RECORDER_TYPE_ENTRY, (uint64_t)journal.entries, i, &entries[i]) &&
             read_operation(reader, (uint64_t)entries[i].habit, &cached, &rows[i]);
        journal_describe(&entries[i], cached.type_bytes, cached.type_flags, &rows[i]);
    }
    ok = ok && recorder_replay(&(struct journal_replay){ reader->recorder, journal, state->past_call_slots,
                                                         entries, rows });
    debugger_free(entries);
    debugger_free(rows);
    return ok;
}

static bool is_updating(const struct remote_state *state)
{
    return state->updating & 1;
}

static const char *read_process(struct recorder_reader *reader, struct remote_state *state)
{
    const struct recorder *recorder = reader->recorder;
    struct record_process process = { 0 };
    uint64_t row_address =
        recorder->address + recorder_layout_row_offset(recorder->layout, RECORDER_TYPE_STATE);
    if (!reader_read(reader, RECORDER_TYPE_STATE, recorder->address, 0, state) ||
        !reader_read(reader, RECORD_PROCESS, row_address, 0, &process))
        return "the recorder's memory could not be read";
    if (state->version != RECORD_VERSION)
        return "the job runs another version of the recorder; use the mpiwhy that started it";
    if (process.flags & PROCESS_UNKNOWN_ABI)
        return "the recorder does not know this MPI's ABI, and records nothing";
    if (is_updating(state))
        process.flags |= PROCESS_TORN;
    return recorder_add_row(reader->recorder, RECORD_PROCESS, &process) ? NULL : damaged;
}

/* Moves the contexts out of the tables, or back, so that they outlast a progress check. */
static void set_contexts_aside(struct recorder *recorder, bool aside)
{
    for (int table = 0; aside != recorder->contexts_aside && table < RECORD_TABLE_COUNT; table++) {
        if (recorder_is_context_table(table)) {
            struct vector rows = recorder->tables[table];
            recorder->tables[table] = recorder->aside[table];
            recorder->aside[table] = rows;
        }
    }
    recorder->contexts_aside = aside;
}

static void clear_tables(struct recorder *recorder, int first)
{
    if (first <= RECORD_CONTEXTS)
        set_contexts_aside(recorder, true);
    for (int table = first; table < RECORD_TABLE_COUNT; table++)
        vector_clear(&recorder->tables[table]);
}

static bool copy_channels(const struct vector *from, struct vector *to)
{
    if (from->count > to->capacity && !vector_reset(to, sizeof(struct record_channel), from->count))
        return false;
    to->count = from->count;
    return from->count == 0 || memcpy(to->items, from->items, from->count * sizeof(struct record_channel));
}

static const char *read_tables(struct recorder_reader *reader)
{
    struct recorder *recorder = reader->recorder;
    struct remote_state state;
    const char *unread_reason = read_process(reader, &state);
    if (unread_reason)
        return unread_reason;
    /* Before the first call there are no rows, and the loader may not yet have relocated the pointers. */
    if (is_updating(&state) || (!state.threads && !state.contexts)) {
        clear_tables(recorder, RECORD_PROCESS + 1);
        return NULL;
    }
    set_contexts_aside(recorder, false);
    recorder->has_contexts &= recorder->contexts_update == state.updating;
    struct vector *channels = &recorder->tables[RECORD_CHANNELS];
    bool ok = reader_take_slots(reader, (size_t)state.send_slots + state.past_call_slots) &&
              read_threads(reader, state.threads) &&
              (recorder->has_contexts ? copy_channels(&recorder->known_channels, channels)
                                      : recorder_read_contexts(reader, state.contexts, false)) &&
              read_operations(reader, state.operations) && read_sends(reader, &state) &&
              read_past_calls(reader, &state) && read_journal(reader, &state) &&
              recorder_read_counts(reader, &state);
    return ok ? NULL : damaged;
}

static void flag_process(struct recorder *recorder, enum record_process_flag flag)
{
    VECTOR_AT(recorder->tables[RECORD_PROCESS], struct record_process, 0)->flags |= flag;
}

/* The rows count only if no update came between the first read and the last. */
static bool read_running_threads(struct recorder_reader *reader, const struct remote_state *before)
{
    struct recorder *recorder = reader->recorder;
    struct remote_state after;
    bool ok = read_threads(reader, before->threads);
    if (reader_read(reader, RECORDER_TYPE_STATE, recorder->address, 0, &after) &&
        after.updating == before->updating)
        return ok;
    flag_process(recorder, PROCESS_TORN);
    vector_clear(&recorder->tables[RECORD_THREADS]);
    return true;
}

static const char *read_progress(struct recorder_reader *reader)
{
    struct recorder *recorder = reader->recorder;
    struct remote_state state;
    const char *unread_reason = read_process(reader, &state);
    if (unread_reason)
        return unread_reason;
    if (!is_updating(&state) && !read_running_threads(reader, &state))
        return damaged;
    /* Damaged statistics must not hide the rank's progress. */
    if (recorder_read_timing(recorder, reader->debuggee, &state))
        flag_process(recorder, PROCESS_TIMED);
    else
        clear_tables(recorder, RECORD_TIMING_TABLES);
    return NULL;
}

static struct recorder_reader reader_new(struct recorder *recorder, const struct debuggee *debuggee)
{
    return (struct recorder_reader){ .recorder = recorder, .debuggee = debuggee, .slots_left = MAX_SLOTS };
}

static void reader_free(struct recorder_reader *reader)
{
    map_clear(&reader->threads);
    vector_clear(&reader->run_ends);
    vector_clear(&reader->bytes);
}

void recorder_read_ahead(struct recorder *recorder, const struct debuggee *debuggee, mqsx_gather_fn *gather)
{
    struct recorder_reader reader = reader_new(recorder, debuggee);
    struct remote_state state = { 0 };
    clear_tables(recorder, 0);
    if (!recorder->layout || !reader_read(&reader, RECORDER_TYPE_STATE, recorder->address, 0, &state) ||
        state.version != RECORD_VERSION ||
        (recorder->has_contexts && recorder->contexts_update == state.updating))
        return;
    recorder->known_contexts.count = recorder->known_runs.count = 0;
    recorder->prefetch.gather = gather;
    set_contexts_aside(recorder, false);
    recorder->has_contexts = recorder_read_contexts(&reader, state.contexts, true) &&
                             copy_channels(&recorder->tables[RECORD_CHANNELS], &recorder->known_channels);
    recorder->contexts_update = state.updating;
    set_contexts_aside(recorder, true);
    reader_free(&reader);
}

static void replace_tables(struct recorder *recorder, const struct debuggee *debuggee,
                           const char *(*read)(struct recorder_reader *))
{
    if (!recorder->layout)
        return;
    struct recorder_reader reader = reader_new(recorder, debuggee);
    recorder->unread_reason = read(&reader);
    reader_free(&reader);
    if (recorder->unread_reason)
        clear_tables(recorder, 0);
}

void recorder_read(struct recorder *recorder, const struct debuggee *debuggee)
{
    /* The tables keep their memory, as touching new pages would lengthen the stop. */
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        if (!recorder_is_context_table(table))
            recorder->tables[table].count = 0;
    replace_tables(recorder, debuggee, read_tables);
}

void recorder_read_progress(struct recorder *recorder, const struct debuggee *debuggee)
{
    clear_tables(recorder, 0);
    replace_tables(recorder, debuggee, read_progress);
}

void recorder_open(struct recorder *recorder, const struct debuggee *debuggee)
{
    if (!debuggee_symbol(debuggee, "mpiwhy_state", &recorder->address))
        return;
    recorder->layout = recorder_layout_new(debuggee);
    if (!recorder->layout)
        recorder->unread_reason =
            "the recorder is stripped of its debug info, or is of another version; install it unstripped";
}

void recorder_close(struct recorder *recorder)
{
    clear_tables(recorder, 0);
    for (size_t i = 0; i < recorder->names.count; i++)
        debugger_free(*VECTOR_AT(recorder->names, char *, i));
    vector_clear(&recorder->names);
    map_clear(&recorder->name_positions);
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        vector_clear(&recorder->aside[table]);
    vector_clear(&recorder->serials);
    prefetch_clear(&recorder->prefetch);
    vector_clear(&recorder->known_contexts);
    vector_clear(&recorder->known_runs);
    vector_clear(&recorder->known_channels);
    debugger_free(recorder->layout);
}
