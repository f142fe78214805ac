#include "mqd/sources/recorder_counts.h"

#include "mqd/sources/recorder_contexts.h"

enum { MAX_COUNT_SLOTS = 64, MAX_RUNS = 1024 };

static bool read_runs(struct recorder_reader *reader, uint64_t address, size_t count)
{
    const char *runs = reader_fetch(reader, RECORDER_TYPE_COUNT_RUN, address, count);
    for (size_t i = 0; runs && i < count; i++) {
        struct record_count_run run = { 0 };
        reader_decode(reader, RECORDER_TYPE_COUNT_RUN, runs, i, &run);
        if (!reader_fetch_name(reader, &run.type) ||
            !recorder_add_row(reader->recorder, RECORD_COUNT_RUNS, &run))
            return false;
    }
    return runs != NULL;
}

static bool read_slot(struct recorder_reader *reader, uint64_t address)
{
    struct recorder *recorder = reader->recorder;
    struct remote_counts slot = { 0 };
    struct record_counts row = { .first_run = (int32_t)recorder->tables[RECORD_COUNT_RUNS].count,
                                 .first_sums = (int32_t)recorder->tables[RECORD_COUNT_SUMS].count };
    uint64_t row_address = address + recorder_layout_row_offset(recorder->layout, RECORDER_TYPE_COUNTS);
    if (!reader_read(reader, RECORDER_TYPE_COUNTS_ROW, row_address, 0, &row))
        return false;
    row.context = recorder_context_index(reader, row.context);
    if (row.context < 0)
        return true;
    if ((uint32_t)row.send_runs > MAX_RUNS || (uint32_t)row.receive_runs > MAX_RUNS ||
        (uint32_t)row.sums_count > RECORD_COUNT_GROUPS ||
        !reader_read(reader, RECORDER_TYPE_COUNTS, address, 0, &slot) ||
        !read_runs(reader, slot.runs, row.send_runs + row.receive_runs))
        return false;
    for (int32_t i = 0; i < row.sums_count; i++)
        if (!recorder_add_row(recorder, RECORD_COUNT_SUMS, &slot.sums[i]))
            return false;
    return row.call && reader_fetch_name(reader, &row.call) &&
           recorder_add_row(recorder, RECORD_COUNTS, &row);
}

bool recorder_read_counts(struct recorder_reader *reader, const struct remote_state *state)
{
    size_t size = recorder_layout_size(reader->recorder->layout, RECORDER_TYPE_COUNTS);
    bool ok = state->count_slots <= MAX_COUNT_SLOTS;
    for (size_t i = 0; ok && i < state->count_slots; i++)
        ok = read_slot(reader, state->counts + i * size);
    return ok;
}
