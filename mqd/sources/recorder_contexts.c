#include "mqd/sources/recorder_contexts.h"

/* A context as it was read ahead. Its members never change. */
struct known_context {
    int32_t serial;
    uint32_t first_run, run_count; /* in the known runs */
    uint64_t runs;
    size_t piece; /* of the prefetch */
};

int32_t recorder_context_index(const struct recorder_reader *reader, int32_t serial)
{
    const int32_t *serials = reader->recorder->serials.items;
    size_t low = 0, high = reader->recorder->serials.count;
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
static int32_t member_at(struct recorder_reader *reader, const struct record_context *context,
                         int64_t position)
{
    const struct record_run *runs = reader->recorder->tables[RECORD_RUNS].items;
    struct vector *ends = &reader->run_ends;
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

int32_t recorder_world_rank(struct recorder_reader *reader, int32_t index, int32_t local_peer)
{
    if (local_peer < 0 || index < 0)
        return local_peer == RECORD_ANY ? RECORD_ANY : RECORD_NONE;
    const struct vector *tables = reader->recorder->tables;
    const struct record_context *context = VECTOR_AT(tables[RECORD_CONTEXTS], struct record_context, index);
    if (context->run_count == 0)
        return RECORD_NONE;
    int64_t position = (int64_t)local_peer + (context->remote_size > 0 ? context->size : 0);
    int32_t rank = member_at(reader, context, position);
    bool is_other_world = rank == RECORD_NONE && position < (int64_t)context->size + context->remote_size;
    return is_other_world ? record_stranger(local_peer) : rank;
}

/* Serials rise along the list, so one pass over the known contexts serves all. */
static const struct known_context *find_known(struct recorder_reader *reader, int32_t serial)
{
    const struct vector *known = &reader->recorder->known_contexts;
    for (; reader->next_known < known->count; reader->next_known++) {
        const struct known_context *context = VECTOR_AT(*known, struct known_context, reader->next_known);
        if (context->serial >= serial)
            return context->serial == serial ? context : NULL;
    }
    return NULL;
}

static bool read_group(struct recorder_reader *reader, const struct remote_node *node,
                       const struct record_context *context, const struct known_context *known)
{
    struct recorder *recorder = reader->recorder;
    bool is_known = known && known->runs == node->runs && known->run_count == context->run_count;
    const char *runs = is_known ? "" : reader_fetch(reader, RECORD_RUNS, node->runs, context->run_count);
    int64_t members = 0;
    for (size_t i = 0; runs && i < context->run_count; i++) {
        struct record_run run;
        if (is_known)
            run = *VECTOR_AT(recorder->known_runs, struct record_run, known->first_run + i);
        else
            reader_decode(reader, RECORD_RUNS, runs, i, &run);
        if (run.count <= 0 || !recorder_add_row(recorder, RECORD_RUNS, &run))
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
    const struct record_run *runs = recorder->tables[RECORD_RUNS].items;
    for (size_t i = 0; i < context->run_count; i++)
        if (!vector_append(&recorder->known_runs, &runs[context->first_run + i], sizeof *runs))
            return false;
    return vector_append(&recorder->known_contexts, &known, sizeof known);
}

static bool read_steps(struct recorder_reader *reader, const struct remote_node *node, int32_t index)
{
    const char *steps = reader_fetch_predicted(reader, RECORD_STEPS, node->steps, node->step_slots);
    if (!steps)
        return false;
    for (size_t i = 0; i < node->step_slots; i++) {
        struct record_step step = { 0 };
        reader_decode(reader, RECORD_STEPS, steps, i, &step);
        if (step.context == 0)
            continue;
        step.context = index;
        if (!step.call || !reader_fetch_name(reader, &step.call) || !reader_fetch_name(reader, &step.type) ||
            !recorder_add_row(reader->recorder, RECORD_STEPS, &step))
            return false;
    }
    return true;
}

static bool read_channels(struct recorder_reader *reader, const struct remote_node *node, int32_t index)
{
    const char *channels =
        reader_fetch_predicted(reader, RECORD_CHANNELS, node->channels, node->channel_slots);
    if (!channels)
        return false;
    for (size_t i = 0; i < node->channel_slots; i++) {
        struct record_channel channel = { 0 };
        reader_decode(reader, RECORD_CHANNELS, channels, i, &channel);
        if (channel.context == 0)
            continue;
        channel.context = index;
        channel.peer = recorder_world_rank(reader, index, channel.peer);
        if (!recorder_add_row(reader->recorder, RECORD_CHANNELS, &channel))
            return false;
    }
    return true;
}

bool recorder_is_context_table(enum record_table table)
{
    return table == RECORD_CONTEXTS || table == RECORD_RUNS || table == RECORD_STEPS ||
           table == RECORD_CHANNELS;
}

bool recorder_read_contexts(struct recorder_reader *reader, uint64_t first, bool ahead)
{
    struct recorder *recorder = reader->recorder;
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        if (recorder_is_context_table(table))
            recorder->tables[table].count = 0;
    recorder->serials.count = 0;
    prefetch_begin(&recorder->prefetch, ahead);
    struct remote_node node = { .next = first };
    for (int32_t index = 0; node.next; index++) {
        struct record_context row = { .first_run = recorder->tables[RECORD_RUNS].count };
        int32_t previous_serial = node.serial;
        if (!reader_read_node(reader, RECORDER_TYPE_CONTEXT, RECORD_CONTEXTS, node.next, &node, &row) ||
            node.serial <= previous_serial || (uint32_t)row.kind > CONTEXT_MEETING ||
            !reader_take_slots(reader, (size_t)row.run_count + node.step_slots + node.channel_slots))
            return false;
        row.name[sizeof row.name - 1] = '\0';
        if (!vector_append(&recorder->serials, &node.serial, sizeof node.serial))
            return false;
        const struct known_context *known = ahead ? NULL : find_known(reader, node.serial);
        if (known)
            recorder->prefetch.next = known->piece;
        if (!reader_fetch_name(reader, &row.call) || !read_group(reader, &node, &row, known) ||
            (ahead && !make_known(recorder, &node, &row)) ||
            !recorder_add_row(recorder, RECORD_CONTEXTS, &row) ||
            (row.steps && !read_steps(reader, &node, index)) || !read_channels(reader, &node, index))
            return false;
    }
    return true;
}
