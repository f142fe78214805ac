#include "mqd/sources/recorder_layout.h"

#include <string.h>

enum { MAX_FIELDS = 20, MAX_STRUCT_BYTES = 1024 };

/* A field has the same name and width in the rank as in our struct. Only its offset may differ. */
struct recorder_field {
    const char *name;
    size_t our_offset;
    size_t size;
};

// clang-format off
#define FIELD(name) { #name, offsetof(OURS, name), sizeof(((OURS *)0)->name) }

/* For each typedef in the recorder, the fields that are copied into our struct OURS. */
static const struct {
    const char *type;
    struct recorder_field fields[MAX_FIELDS];
} types[RECORDER_TYPE_COUNT] = {
#define OURS struct record_process
    [RECORD_PROCESS] = { "mpiwhy_process_row", { FIELD(phase), FIELD(thread_level), FIELD(main_thread),
        FIELD(flags), FIELD(progress), FIELD(progress_time) } },
#undef OURS
#define OURS struct record_thread
    [RECORD_THREADS] = { "mpiwhy_thread_row", { FIELD(tid), FIELD(wait), FIELD(call), FIELD(site),
        FIELD(serial), FIELD(entry_time), FIELD(failed_polls), FIELD(first_poll_time), FIELD(last_poll_time),
        FIELD(poll_call), FIELD(poll_site) } },
#undef OURS
#define OURS struct record_context
    [RECORD_CONTEXTS] = { "mpiwhy_context_row", { FIELD(id), FIELD(handle), FIELD(kind), FIELD(flags),
        FIELD(local_rank), FIELD(size), FIELD(remote_size), FIELD(run_count), FIELD(steps), FIELD(call),
        FIELD(site), FIELD(name), FIELD(parent_id), FIELD(birth), FIELD(opened), FIELD(closed), FIELD(port),
        FIELD(empty_steps) } },
#undef OURS
#define OURS struct record_run
    [RECORD_RUNS] = { "mpiwhy_run_row", { FIELD(first), FIELD(stride), FIELD(count) } },
#undef OURS
#define OURS struct record_step
    [RECORD_STEPS] = { "mpiwhy_step_row", { FIELD(context), FIELD(root), FIELD(reduction), FIELD(number),
        FIELD(bytes), FIELD(count), FIELD(type), FIELD(history), FIELD(call), FIELD(site) } },
#undef OURS
#define OURS struct record_channel
    [RECORD_CHANNELS] = { "mpiwhy_channel_row", { FIELD(context), FIELD(peer), FIELD(inexact), FIELD(sent),
        FIELD(received) } },
#undef OURS
#define OURS struct record_send
    [RECORD_SENDS] = { "mpiwhy_send_row", { FIELD(context), FIELD(peer), FIELD(tag), FIELD(flags),
        FIELD(first_sequence), FIELD(sequence), FIELD(count), FIELD(alike), FIELD(bytes), FIELD(call),
        FIELD(site) } },
#undef OURS
#define OURS struct record_operation
    [RECORD_OPERATIONS] = { "mpiwhy_operation_row", { FIELD(context), FIELD(kind), FIELD(flags), FIELD(peer),
        FIELD(tag), FIELD(waiter), FIELD(sequence), FIELD(ordinal), FIELD(bytes), FIELD(buffer), FIELD(call),
        FIELD(site) } },
#undef OURS
#define OURS struct record_past_call
    [RECORD_PAST_CALLS] = { "mpiwhy_past_call_row", { FIELD(context), FIELD(kind), FIELD(peer), FIELD(tag),
        FIELD(repeats), FIELD(call), FIELD(site), FIELD(step), FIELD(also_sends), FIELD(send_peer),
        FIELD(send_tag) } },
#undef OURS
#define OURS struct remote_state
    [RECORDER_TYPE_STATE] = { "mpiwhy_state_t", { FIELD(version), FIELD(updating), FIELD(send_slots),
        FIELD(past_call_slots), FIELD(next_past_call), FIELD(threads), FIELD(contexts), FIELD(operations),
        FIELD(sends), FIELD(past_calls), FIELD(timing), FIELD(journal), FIELD(counts), FIELD(count_slots) } },
#undef OURS
#define OURS struct remote_node
    [RECORDER_TYPE_THREAD] = { "mpiwhy_thread", { FIELD(next), FIELD(mark), FIELD(mark_cpu), FIELD(trail) } },
    [RECORDER_TYPE_CONTEXT] = { "mpiwhy_context", { FIELD(next), FIELD(serial), FIELD(step_slots),
        FIELD(channel_slots), FIELD(runs), FIELD(steps), FIELD(channels) } },
    [RECORDER_TYPE_OPERATION] = { "mpiwhy_operation", { FIELD(next), FIELD(waiter_serial), FIELD(array),
        FIELD(type_bytes), FIELD(type_flags) } },
#undef OURS
#define OURS struct remote_counts
    [RECORDER_TYPE_COUNTS] = { "mpiwhy_counts", { FIELD(runs), FIELD(sums) } },
#undef OURS
#define OURS struct record_counts
    [RECORDER_TYPE_COUNTS_ROW] = { "mpiwhy_counts_row", { FIELD(context), FIELD(flags), FIELD(first),
        FIELD(last), FIELD(stride), FIELD(send_runs), FIELD(receive_runs), FIELD(sends_listed),
        FIELD(receives_listed), FIELD(sums_count), FIELD(call), FIELD(site) } },
#undef OURS
#define OURS struct record_count_run
    [RECORDER_TYPE_COUNT_RUN] = { "mpiwhy_count_run_row", { FIELD(distance), FIELD(length), FIELD(count),
        FIELD(bytes), FIELD(type) } },
#undef OURS
#define OURS struct remote_timing
    [RECORDER_TYPE_TIMING] = { "mpiwhy_timing_t", { FIELD(latest_mark), FIELD(latest_span_end), FIELD(shared),
        FIELD(site_count), FIELD(cell_count), FIELD(span_slots), FIELD(path_count), FIELD(sites), FIELD(cells),
        FIELD(spans), FIELD(places) } },
#undef OURS
#define OURS struct remote_site
    [RECORDER_TYPE_SITE] = { "mpiwhy_site", { FIELD(address), FIELD(call), FIELD(count), FIELD(short_ns),
        FIELD(long_count) } },
#undef OURS
#define OURS struct remote_cell
    [RECORDER_TYPE_CELL] = { "mpiwhy_cell", { FIELD(total_ns), FIELD(count), FIELD(site), FIELD(flags) } },
#undef OURS
#define OURS struct remote_span
    [RECORDER_TYPE_SPAN] = { "mpiwhy_span", { FIELD(began), FIELD(ended), FIELD(cpu_began), FIELD(cpu_ended),
        FIELD(trail), FIELD(tid), FIELD(flags), FIELD(next_site) } },
#undef OURS
#define OURS struct remote_place
    [RECORDER_TYPE_PLACE] = { "mpiwhy_place", { FIELD(last), FIELD(longest_gap), FIELD(first), FIELD(dated),
        FIELD(first_time), FIELD(last_time), FIELD(longest_gap_ns), FIELD(site), FIELD(path_id),
        FIELD(polls) } },
#undef OURS
#define OURS struct journal
    [RECORDER_TYPE_JOURNAL] = { "mpiwhy_journal", { FIELD(begun), FIELD(returned), FIELD(finished_request),
        FIELD(finished_request_mask), FIELD(entries) } },
#undef OURS
#define OURS struct journal_entry
    [RECORDER_TYPE_ENTRY] = { "mpiwhy_journal_entry", { FIELD(habit), FIELD(tag), FIELD(count), FIELD(waiter),
        FIELD(position), FIELD(buffer), FIELD(request) } },
#undef OURS
};
// clang-format on

/* Fields that are adjacent on both sides are copied as one range. */
struct type_layout {
    size_t size;
    size_t row_offset;
    size_t range_count;
    struct copy_range {
        size_t our_offset, offset, size;
    } ranges[MAX_FIELDS];
};

struct recorder_layout {
    struct type_layout of[RECORDER_TYPE_COUNT];
};

static void add_field(struct type_layout *layout, const struct recorder_field *field, size_t offset)
{
    struct copy_range *last = layout->range_count ? &layout->ranges[layout->range_count - 1] : NULL;
    if (last && last->our_offset + last->size == field->our_offset && last->offset + last->size == offset)
        last->size += field->size;
    else
        layout->ranges[layout->range_count++] = (struct copy_range){ field->our_offset, offset, field->size };
}

static bool find_layout(const struct debuggee *debuggee, int type_id, struct type_layout *ret)
{
    mqs_type *type = debuggee_type(debuggee, types[type_id].type);
    int size = type ? debuggee_type_size(debuggee, type) : 0;
    if (size <= 0 || size > MAX_STRUCT_BYTES)
        return false;
    ret->size = size;
    const struct recorder_field *fields = types[type_id].fields;
    for (size_t i = 0; i < MAX_FIELDS && fields[i].name; i++) {
        int offset = debuggee_field_offset(debuggee, type, fields[i].name);
        if (offset < 0 || offset + fields[i].size > ret->size)
            return false;
        add_field(ret, &fields[i], offset);
    }
    bool has_row = type_id >= RECORDER_TYPE_STATE && type_id < RECORDER_TYPE_TIMING;
    int row_offset = has_row ? debuggee_field_offset(debuggee, type, "row") : 0;
    ret->row_offset = row_offset;
    return row_offset >= 0;
}

/* A row is decoded from the copy of its node. */
static bool contains_row(const struct recorder_layout *layout, enum recorder_type node,
                         enum record_table table)
{
    return layout->of[node].row_offset + layout->of[table].size <= layout->of[node].size;
}

struct recorder_layout *recorder_layout_new(const struct debuggee *debuggee)
{
    struct recorder_layout *layout = debugger_allocate(sizeof *layout);
    bool ok = layout;
    for (int type_id = 0; ok && type_id < RECORDER_TYPE_COUNT; type_id++)
        ok = find_layout(debuggee, type_id, &layout->of[type_id]);
    if (ok && contains_row(layout, RECORDER_TYPE_THREAD, RECORD_THREADS) &&
        contains_row(layout, RECORDER_TYPE_CONTEXT, RECORD_CONTEXTS) &&
        contains_row(layout, RECORDER_TYPE_OPERATION, RECORD_OPERATIONS))
        return layout;
    debugger_free(layout);
    return NULL;
}

bool recorder_layout_read(const struct recorder_layout *layout, const struct debuggee *debuggee, int type_id,
                          uint64_t array, size_t index, void *ret)
{
    const struct type_layout *theirs = &layout->of[type_id];
    char bytes[MAX_STRUCT_BYTES];
    if (!debuggee_read(debuggee, array + index * theirs->size, bytes, theirs->size))
        return false;
    recorder_layout_decode(layout, type_id, bytes, 0, ret);
    return true;
}

void recorder_layout_decode(const struct recorder_layout *layout, int type_id, const char *array,
                            size_t index, void *ret)
{
    const struct type_layout *theirs = &layout->of[type_id];
    const char *bytes = array + index * theirs->size;
    for (const struct copy_range *each = theirs->ranges; each < theirs->ranges + theirs->range_count; each++)
        memcpy((char *)ret + each->our_offset, bytes + each->offset, each->size);
}

size_t recorder_layout_size(const struct recorder_layout *layout, int type_id)
{
    return layout->of[type_id].size;
}

size_t recorder_layout_row_offset(const struct recorder_layout *layout, enum recorder_type type_id)
{
    return layout->of[type_id].row_offset;
}
