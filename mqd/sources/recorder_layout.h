/* Finds the offsets of the recorder's fields through the debugger's type lookups, and decodes its structs. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/journal.h"

/* The fields that the DLL needs from the structs of mpir/recorder/state.h, apart from the rows. */
struct remote_state {
    uint32_t version, updating, send_slots, past_call_slots, next_past_call, count_slots;
    uint64_t threads, contexts, operations, sends, past_calls, timing, journal, counts;
};

struct remote_node {
    uint64_t next;
    uint64_t waiter_serial, array;
    int64_t type_bytes;
    uint32_t type_flags;
    int32_t serial;
    uint32_t step_slots, channel_slots;
    uint64_t runs, steps, channels;
    uint64_t mark, mark_cpu, trail;
};

struct remote_counts {
    uint64_t runs;
    struct record_count_sums sums[RECORD_COUNT_GROUPS];
};

/* The same for mpir/recorder/timing_state.h. */
struct remote_timing {
    uint64_t latest_mark, latest_span_end;
    uint32_t shared, site_count, cell_count, span_slots, path_count;
    uint64_t sites, cells, spans, places;
};

struct remote_site {
    uint64_t address;
    const char *call;
    uint64_t count, short_ns[2], long_count[2];
};

struct remote_cell {
    uint64_t total_ns;
    uint32_t count;
    uint16_t site, flags;
};

struct remote_span {
    uint64_t began, ended, cpu_began, cpu_ended, trail;
    int32_t tid;
    uint16_t flags, next_site;
};

struct remote_place {
    uint64_t last, longest_gap, first, dated, first_time, last_time, longest_gap_ns;
    uint16_t site, path_id;
    uint32_t polls;
};

/* Continues enum record_table, whose values stand for the types of the rows. The first five contain a row. */
enum recorder_type {
    RECORDER_TYPE_STATE = RECORD_TIMING_TABLES,
    RECORDER_TYPE_THREAD,
    RECORDER_TYPE_CONTEXT,
    RECORDER_TYPE_OPERATION,
    RECORDER_TYPE_COUNTS,
    RECORDER_TYPE_TIMING,
    RECORDER_TYPE_SITE,
    RECORDER_TYPE_CELL,
    RECORDER_TYPE_SPAN,
    RECORDER_TYPE_PLACE,
    RECORDER_TYPE_JOURNAL,
    RECORDER_TYPE_ENTRY,
    RECORDER_TYPE_COUNTS_ROW,
    RECORDER_TYPE_COUNT_RUN,
    RECORDER_TYPE_COUNT,
};

struct recorder_layout;

/* Returns NULL when a type or a field is missing. Free the result with debugger_free. */
struct recorder_layout *recorder_layout_new(const struct debuggee *debuggee);

/* Reads element `index` of an array of that type into the matching struct on our side. */
bool recorder_layout_read(const struct recorder_layout *layout, const struct debuggee *debuggee, int type_id,
                          uint64_t array, size_t index, void *ret);

/* Does the same from a local copy of the array. */
void recorder_layout_decode(const struct recorder_layout *layout, int type_id, const char *array,
                            size_t index, void *ret);
size_t recorder_layout_size(const struct recorder_layout *layout, int type_id);

/* Returns the offset of the `row` field in a type that has one. */
size_t recorder_layout_row_offset(const struct recorder_layout *layout, enum recorder_type type_id);
