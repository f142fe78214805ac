#include "mqd/sources/recorder.h"

#include "mqd/sources/recorder_replay.h"
#include "mqd/sources/recorder_timing.h"
#include "mqd/walk.h"

#include <string.h>

/* The rank's memory is untrusted, so every walk and every table has a bound. */
enum { MAX_SLOTS = 1 << 22, MAX_THREADS = 1 << 14, MAX_NAMES = 1024, NAME_BYTES = 48 };

static const char damaged[] = "the recorder's memory is damaged";

/* A context as it was read ahead. Its members never change. */
struct known_context {
    int32_t serial;
    uint32_t first_run, run_count; /* in the known runs */
    uint64_t runs;
    size_t piece; /* of the prefetch */
};

struct reading {
    struct recorder *recorder;
    const struct target *target;
    size_t slots_left;
    size_t next_known;
    struct map threads; /* their rows, by tid */
    struct vector run_ends; /* of uint64_t: how many members the table of runs has up to the end of each */
    struct vector bytes; /* the array that was fetched last */
};

static bool read_shape(struct reading *reading, int shape, uint64_t array, size_t index, void *ret)
{
    return recorder_layout_read(reading->recorder->layout, reading->target, shape, array, index, ret);
}

static void decode(const struct reading *reading, int shape, const char *array, size_t index, void *ret)
{
    recorder_layout_decode(reading->recorder->layout, shape, array, index, ret);
}

/* An array, in one read. It lasts until the next fetch. NULL if it cannot be read. */
static const char *fetch(struct reading *reading, int shape, uint64_t array, size_t count)
{
    size_t size = count * recorder_layout_size(reading->recorder->layout, shape);
    if (size == 0)
        return "";
    if (size > reading->bytes.count && !vector_reset(&reading->bytes, 1, size))
        return NULL;
    return target_read(reading->target, array, reading->bytes.items, size) ? reading->bytes.items : NULL;
}

/* The same for the parts of a context that can change. */
static const char *fetch_predicted(struct reading *reading, int shape, uint64_t array, size_t count)
{
    struct recorder *recorder = reading->recorder;
    size_t size = count * recorder_layout_size(recorder->layout, shape);
    const char *bytes = size ? prefetch_find(&recorder->prefetch, reading->target, array, size) : NULL;
    return bytes ? bytes : fetch(reading, shape, array, count);
}

/* The rank is held meanwhile, so a length that cannot be is refused before any of its slots is read. */
static bool afford(struct reading *reading, size_t slots)
{
    if (slots > reading->slots_left)
        return false;
    reading->slots_left -= slots;
    return true;
}

bool recorder_keep(struct recorder *recorder, enum record_table table, const void *row)
{
    void *kept = vector_push(&recorder->tables[table], record_row_size(table));
    return kept && memcpy(kept, row, record_row_size(table));
}

bool recorder_fetch_name(struct recorder *recorder, const struct target *target, const char **call)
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
    bool read = text && target_read_string(target, address, text, NAME_BYTES);
    char **name = read ? vector_push(names, sizeof *name) : NULL;
    if (!name) {
        debugger_free(text);
        return false;
    }
    *call = *name = text;
    return map_put(&recorder->name_positions, address, names->count - 1);
}

static bool fetch_name(struct reading *reading, const char **call)
{
    return recorder_fetch_name(reading->recorder, reading->target, call);
}

static int32_t context_index(const struct reading *reading, int32_t serial)
{
    const int32_t *serials = reading->recorder->serials.items;
    size_t low = 0, high = reading->recorder->serials.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (serials[middle] == serial)
            return (int32_t)middle;
        if (serials[middle] < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

/* A shuffled group has about as many runs as members, and the rank may have a channel with each of them. */
static int32_t member_at(struct reading *reading, const struct record_context *context, int64_t position)
{
    const struct record_run *runs = reading->recorder->tables[RECORD_RUNS].items;
    struct vector *ends = &reading->run_ends;
    size_t first = context->first_run, end = first + context->run_count;
    while (context->run_count > 1 && ends->count < end && vector_push(ends, sizeof(uint64_t))) {
        uint64_t *last = VECTOR_AT(*ends, uint64_t, ends->count - 1);
        *last = (ends->count > 1 ? last[-1] : 0) + runs[ends->count - 1].count;
    }
    if (ends->count < end)
        return record_runs_at(runs + first, context->run_count, position);
    const uint64_t *members = ends->items;
    uint64_t wanted = members[first] - runs[first].count + position;
    for (size_t high = end - 1; first < high;) {
        size_t middle = (first + high) / 2;
        if (members[middle] <= wanted)
            first = middle + 1;
        else
            high = middle;
    }
    return record_runs_at(runs + first, 1, (int64_t)(wanted - members[first]) + runs[first].count);
}

static int32_t world_rank(struct reading *reading, int32_t index, int32_t local_peer)
{
    if (local_peer < 0 || index < 0)
        return local_peer == RECORD_ANY ? RECORD_ANY : RECORD_NONE;
    const struct vector *tables = reading->recorder->tables;
    const struct record_context *context = VECTOR_AT(tables[RECORD_CONTEXTS], struct record_context, index);
    if (context->run_count == 0)
        return RECORD_NONE;
    int64_t position = (int64_t)local_peer + (context->remote_size > 0 ? context->size : 0);
    int32_t rank = member_at(reading, context, position);
    bool is_stranger = rank == RECORD_NONE && position < (int64_t)context->size + context->remote_size;
    return is_stranger ? record_stranger(local_peer) : rank;
}

static bool read_node(struct reading *reading, enum shape shape, enum record_table table, uint64_t address,
                      struct remote_node *node_ret, void *row_ret)
{
    const char *bytes = (shape == SHAPE_CONTEXT ? fetch_predicted : fetch)(reading, shape, address, 1);
    if (!bytes || !afford(reading, 1))
        return false;
    decode(reading, shape, bytes, 0, node_ret);
    decode(reading, table, bytes + recorder_layout_row_offset(reading->recorder->layout, shape), 0, row_ret);
    return true;
}

static bool read_threads(struct reading *reading, uint64_t first)
{
    struct remote_node node = { .next = first };
    for (struct walk walk = { 0 }; node.next;) {
        struct record_thread row = { 0 };
        if (walk.steps == MAX_THREADS || !walk_step(&walk, node.next) ||
            !read_node(reading, SHAPE_THREAD, RECORD_THREADS, node.next, &node, &row))
            return false;
        if (row.tid != 0 && !(fetch_name(reading, &row.call) && fetch_name(reading, &row.poll_call) &&
                              recorder_keep(reading->recorder, RECORD_THREADS, &row)))
            return false;
    }
    return true;
}

/* Serials rise along the list, so one pass over the known contexts serves all. */
static const struct known_context *find_known(struct reading *reading, int32_t serial)
{
    const struct vector *known = &reading->recorder->known_contexts;
    for (; reading->next_known < known->count; reading->next_known++) {
        const struct known_context *context = VECTOR_AT(*known, struct known_context, reading->next_known);
        if (context->serial >= serial)
            return context->serial == serial ? context : NULL;
    }
    return NULL;
}

static bool read_group(struct reading *reading, const struct remote_node *node,
                       const struct record_context *context, const struct known_context *known)
{
    struct recorder *recorder = reading->recorder;
    bool is_known = known && known->runs == node->runs && known->run_count == context->run_count;
    const char *runs = is_known ? "" : fetch(reading, RECORD_RUNS, node->runs, context->run_count);
    int64_t members = 0;
    for (size_t i = 0; runs && i < context->run_count; i++) {
        struct record_run run;
        if (is_known)
            run = *VECTOR_AT(recorder->known_runs, struct record_run, known->first_run + i);
        else
            decode(reading, RECORD_RUNS, runs, i, &run);
        if (run.count <= 0 || !recorder_keep(recorder, RECORD_RUNS, &run))
            return false;
        members += run.count;
    }
    return runs && context->size >= 0 && context->remote_size >= 0 &&
           members == (int64_t)context->size + context->remote_size;
}

static bool make_known(struct recorder *recorder, const struct remote_node *node,
                       const struct record_context *context)
{
    struct known_context known = { node->serial, recorder->known_runs.count, context->run_count, node->runs,
                                   recorder->prefetch.next };
    for (size_t i = 0; i < context->run_count; i++) {
        struct record_run *run = vector_push(&recorder->known_runs, sizeof *run);
        if (!run)
            return false;
        *run = *VECTOR_AT(recorder->tables[RECORD_RUNS], struct record_run, context->first_run + i);
    }
    void *added = vector_push(&recorder->known_contexts, sizeof known);
    return added && memcpy(added, &known, sizeof known);
}

static bool read_steps(struct reading *reading, const struct remote_node *node, int32_t index)
{
    const char *steps = fetch_predicted(reading, RECORD_STEPS, node->steps, node->step_slots);
    if (!steps)
        return false;
    for (size_t i = 0; i < node->step_slots; i++) {
        struct record_step step = { 0 };
        decode(reading, RECORD_STEPS, steps, i, &step);
        if (step.context == 0)
            continue;
        step.context = index;
        if (!step.call || !fetch_name(reading, &step.call) ||
            !recorder_keep(reading->recorder, RECORD_STEPS, &step))
            return false;
    }
    return true;
}

static bool read_channels(struct reading *reading, const struct remote_node *node, int32_t index)
{
    const char *channels = fetch_predicted(reading, RECORD_CHANNELS, node->channels, node->channel_slots);
    if (!channels)
        return false;
    for (size_t i = 0; i < node->channel_slots; i++) {
        struct record_channel channel = { 0 };
        decode(reading, RECORD_CHANNELS, channels, i, &channel);
        if (channel.context == 0)
            continue;
        channel.context = index;
        channel.peer = world_rank(reading, index, channel.peer);
        if (!recorder_keep(reading->recorder, RECORD_CHANNELS, &channel))
            return false;
    }
    return true;
}

static bool is_of_contexts(enum record_table table)
{
    return table == RECORD_CONTEXTS || table == RECORD_RUNS || table == RECORD_STEPS ||
           table == RECORD_CHANNELS;
}

static bool read_contexts(struct reading *reading, uint64_t first, bool ahead)
{
    struct recorder *recorder = reading->recorder;
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        if (is_of_contexts(table))
            recorder->tables[table].count = 0;
    recorder->serials.count = 0;
    prefetch_begin(&recorder->prefetch, ahead);
    struct remote_node node = { .next = first };
    for (int32_t index = 0; node.next; index++) {
        struct record_context row = { .first_run = recorder->tables[RECORD_RUNS].count };
        int32_t previous_serial = node.serial;
        if (!read_node(reading, SHAPE_CONTEXT, RECORD_CONTEXTS, node.next, &node, &row) ||
            node.serial <= previous_serial || (uint32_t)row.kind > CONTEXT_MEETING ||
            !afford(reading, (size_t)row.run_count + node.step_slots + node.channel_slots))
            return false;
        row.name[sizeof row.name - 1] = '\0';
        int32_t *serial = vector_push(&recorder->serials, sizeof *serial);
        if (!serial)
            return false;
        *serial = node.serial;
        const struct known_context *known = ahead ? NULL : find_known(reading, node.serial);
        if (known)
            recorder->prefetch.next = known->piece;
        if (!fetch_name(reading, &row.call) || !read_group(reading, &node, &row, known) ||
            (ahead && !make_known(recorder, &node, &row)) ||
            !recorder_keep(recorder, RECORD_CONTEXTS, &row) ||
            (row.steps && !read_steps(reading, &node, index)) || !read_channels(reading, &node, index))
            return false;
    }
    return true;
}

static bool thread_has_serial(const struct reading *reading, int32_t tid, uint64_t serial)
{
    size_t row;
    return map_get(&reading->threads, (uint32_t)tid, &row) &&
           VECTOR_AT(reading->recorder->tables[RECORD_THREADS], struct record_thread, row)->serial == serial;
}

static bool read_operation(struct reading *reading, uint64_t address, struct remote_node *node_ret,
                           struct record_operation *row)
{
    if (!read_node(reading, SHAPE_OPERATION, RECORD_OPERATIONS, address, node_ret, row) ||
        (uint32_t)row->kind > OPERATION_OPAQUE)
        return false;
    /* An operation keeps its context listed. Without that it would be on no queue. */
    bool has_context = row->context != 0;
    row->context = context_index(reading, row->context);
    if (has_context && row->context < 0)
        return false;
    row->local_peer = row->peer;
    row->peer = world_rank(reading, row->context, row->peer);
    return row->call && fetch_name(reading, &row->call);
}

static bool read_operations(struct reading *reading, uint64_t first)
{
    const struct vector *threads = &reading->recorder->tables[RECORD_THREADS];
    for (size_t i = threads->count; i-- > 0;)
        if (!map_put(&reading->threads, (uint32_t)VECTOR_AT(*threads, struct record_thread, i)->tid, i))
            return false;
    struct walk walk = { 0 };
    uint64_t array = 0, array_serial = 0;
    for (struct remote_node node = { .next = first }; node.next;) {
        struct record_operation row = { 0 };
        if (!walk_step(&walk, node.next) || !read_operation(reading, node.next, &node, &row))
            return false;
        /* A request of a long array has the serial that the array begins with. */
        if (node.array && node.array != array) {
            array = node.array;
            if (!target_read(reading->target, array, &array_serial, sizeof array_serial))
                return false;
        }
        if (row.waiter &&
            !thread_has_serial(reading, row.waiter, node.array ? array_serial : node.waiter_serial))
            row.waiter = 0;
        if (!recorder_keep(reading->recorder, RECORD_OPERATIONS, &row))
            return false;
    }
    return true;
}

static bool read_sends(struct reading *reading, const struct remote_state *state)
{
    for (size_t i = 0; i < state->send_slots; i++) {
        struct record_send send = { 0 };
        if (!read_shape(reading, RECORD_SENDS, state->sends, i, &send))
            return false;
        send.context = context_index(reading, send.context);
        if (send.context < 0)
            continue;
        send.peer = world_rank(reading, send.context, send.peer);
        if (!fetch_name(reading, &send.call) || !recorder_keep(reading->recorder, RECORD_SENDS, &send))
            return false;
    }
    return true;
}

static bool read_past_calls(struct reading *reading, const struct remote_state *state)
{
    for (size_t i = 0; i < state->past_call_slots; i++) {
        struct record_past_call past = { 0 };
        size_t slot = (state->next_past_call + i) % state->past_call_slots;
        if (!read_shape(reading, RECORD_PAST_CALLS, state->past_calls, slot, &past))
            return false;
        if (!past.call)
            continue;
        past.context = context_index(reading, past.context);
        past.peer = world_rank(reading, past.context, past.peer);
        if (!fetch_name(reading, &past.call) || !recorder_keep(reading->recorder, RECORD_PAST_CALLS, &past))
            return false;
    }
    return true;
}

static bool read_journal(struct reading *reading, const struct remote_state *state)
{
    struct journal journal = { 0 };
    if (!read_shape(reading, SHAPE_JOURNAL, state->journal, 0, &journal) || journal.begun > JOURNAL_ENTRIES ||
        journal.returned > journal.begun || journal.returned + 1 < journal.begun)
        return false;
    if (journal.begun == 0)
        return true;
    struct journal_entry *entries = debugger_allocate(journal.begun * sizeof *entries);
    struct record_operation *rows = debugger_allocate(journal.begun * sizeof *rows);
    bool whole = entries && rows;
    for (size_t i = 0; whole && i < journal.begun; i++) {
        struct remote_node habit = { 0 };
        whole = read_shape(reading, SHAPE_ENTRY, (uint64_t)journal.entries, i, &entries[i]) &&
                read_operation(reading, (uint64_t)entries[i].habit, &habit, &rows[i]);
        journal_describe(&entries[i], habit.type_bytes, habit.type_flags, &rows[i]);
    }
    whole = whole && recorder_replay(&(struct replay){ reading->recorder, journal, state->past_call_slots,
                                                       entries, rows });
    debugger_free(entries);
    debugger_free(rows);
    return whole;
}

static bool is_updating(const struct remote_state *state)
{
    return state->updating & 1;
}

static const char *read_process(struct reading *reading, struct remote_state *state)
{
    const struct recorder *recorder = reading->recorder;
    struct record_process process = { 0 };
    uint64_t row_address = recorder->address + recorder_layout_row_offset(recorder->layout, SHAPE_STATE);
    if (!read_shape(reading, SHAPE_STATE, recorder->address, 0, state) ||
        !read_shape(reading, RECORD_PROCESS, row_address, 0, &process))
        return "the recorder's memory could not be read";
    if (state->version != RECORD_VERSION)
        return "the job runs another version of the recorder; use the mpiwhy that started it";
    if (process.flags & PROCESS_UNKNOWN_ABI)
        return "the recorder does not know this MPI's ABI, and records nothing";
    if (is_updating(state))
        process.flags |= PROCESS_TORN;
    return recorder_keep(reading->recorder, RECORD_PROCESS, &process) ? NULL : damaged;
}

/* Moves the contexts out of the tables, or back, so that they outlast a pulse. */
static void set_contexts_aside(struct recorder *recorder, bool aside)
{
    for (int table = 0; aside != recorder->contexts_aside && table < RECORD_TABLE_COUNT; table++) {
        if (is_of_contexts(table)) {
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

static const char *read_tables(struct reading *reading)
{
    struct recorder *recorder = reading->recorder;
    struct remote_state state;
    const char *gap = read_process(reading, &state);
    if (!gap && is_updating(&state))
        clear_tables(recorder, RECORD_PROCESS + 1);
    if (gap || is_updating(&state))
        return gap;
    set_contexts_aside(recorder, false);
    recorder->has_contexts &= recorder->contexts_update == state.updating;
    struct vector *channels = &recorder->tables[RECORD_CHANNELS];
    bool whole = afford(reading, (size_t)state.send_slots + state.past_call_slots) &&
                 read_threads(reading, state.threads) &&
                 (recorder->has_contexts ? copy_channels(&recorder->known_channels, channels)
                                         : read_contexts(reading, state.contexts, false)) &&
                 read_operations(reading, state.operations) && read_sends(reading, &state) &&
                 read_past_calls(reading, &state) && read_journal(reading, &state);
    return whole ? NULL : damaged;
}

static void flag_process(struct recorder *recorder, enum record_process_flag flag)
{
    VECTOR_AT(recorder->tables[RECORD_PROCESS], struct record_process, 0)->flags |= flag;
}

/* The rows count only if no update came between the first read and the last. */
static bool read_running_threads(struct reading *reading, const struct remote_state *before)
{
    struct recorder *recorder = reading->recorder;
    struct remote_state after;
    bool whole = read_threads(reading, before->threads);
    if (read_shape(reading, SHAPE_STATE, recorder->address, 0, &after) && after.updating == before->updating)
        return whole;
    flag_process(recorder, PROCESS_TORN);
    vector_clear(&recorder->tables[RECORD_THREADS]);
    return true;
}

static const char *read_pulse(struct reading *reading)
{
    struct recorder *recorder = reading->recorder;
    struct remote_state state;
    const char *gap = read_process(reading, &state);
    if (gap)
        return gap;
    if (!is_updating(&state) && !read_running_threads(reading, &state))
        return damaged;
    /* Damaged statistics must not hide the rank's progress. */
    if (recorder_read_timing(recorder, reading->target, &state))
        flag_process(recorder, PROCESS_TIMED);
    else
        clear_tables(recorder, RECORD_TIMING_TABLES);
    return NULL;
}

static struct reading begin_reading(struct recorder *recorder, const struct target *target)
{
    return (struct reading){ .recorder = recorder, .target = target, .slots_left = MAX_SLOTS };
}

static void end_reading(struct reading *reading)
{
    map_clear(&reading->threads);
    vector_clear(&reading->run_ends);
    vector_clear(&reading->bytes);
}

void recorder_read_ahead(struct recorder *recorder, const struct target *target, mqsx_gather_fn *gather)
{
    struct reading reading = begin_reading(recorder, target);
    struct remote_state state = { 0 };
    clear_tables(recorder, 0);
    if (!recorder->layout || !read_shape(&reading, SHAPE_STATE, recorder->address, 0, &state) ||
        state.version != RECORD_VERSION ||
        (recorder->has_contexts && recorder->contexts_update == state.updating))
        return;
    recorder->known_contexts.count = recorder->known_runs.count = 0;
    recorder->prefetch.gather = gather;
    set_contexts_aside(recorder, false);
    recorder->has_contexts = read_contexts(&reading, state.contexts, true) &&
                             copy_channels(&recorder->tables[RECORD_CHANNELS], &recorder->known_channels);
    recorder->contexts_update = state.updating;
    set_contexts_aside(recorder, true);
    end_reading(&reading);
}

static void replace_tables(struct recorder *recorder, const struct target *target,
                           const char *(*read)(struct reading *))
{
    if (!recorder->layout)
        return;
    struct reading reading = begin_reading(recorder, target);
    recorder->gap = read(&reading);
    end_reading(&reading);
    if (recorder->gap)
        clear_tables(recorder, 0);
}

void recorder_read(struct recorder *recorder, const struct target *target)
{
    /* The tables keep their memory, as touching new pages would lengthen the stop. */
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        if (!is_of_contexts(table))
            recorder->tables[table].count = 0;
    replace_tables(recorder, target, read_tables);
}

void recorder_read_pulse(struct recorder *recorder, const struct target *target)
{
    clear_tables(recorder, 0);
    replace_tables(recorder, target, read_pulse);
}

void recorder_open(struct recorder *recorder, const struct target *target)
{
    if (!target_symbol(target, "mpiwhy_state", &recorder->address))
        return;
    recorder->layout = recorder_layout_new(target);
    if (!recorder->layout)
        recorder->gap =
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
