#include "mqd/sources/recorder_layout.h"

#include <string.h>

enum { MAX_FIELDS = 20, MAX_STRUCT_BYTES = 1024 };

/* A field has the same name and width in the rank as in our struct. Only its offset may differ. */
struct field {
    const char *name;
    size_t our_offset;
    size_t size;
};

#define FIELD(name) \
    { \
#name, offsetof(OURS, name), sizeof(((OURS *)0)->name) \
    }

#define OURS struct record_process
static const struct field process_fields[MAX_FIELDS] = { FIELD(phase),       FIELD(thread_level),
                                                         FIELD(main_thread), FIELD(flags),
                                                         FIELD(progress),    FIELD(progress_time) };
#undef OURS

#define OURS struct record_thread
static const struct field thread_fields[MAX_FIELDS] = { FIELD(tid),
                                                        FIELD(wait),
                                                        FIELD(call),
                                                        FIELD(site),
                                                        FIELD(serial),
                                                        FIELD(entry_time),
                                                        FIELD(failed_polls),
                                                        FIELD(first_poll_time),
                                                        FIELD(last_poll_time),
                                                        FIELD(poll_call),
                                                        FIELD(poll_site) };
#undef OURS

#define OURS struct record_context
static const struct field context_fields[MAX_FIELDS] = {
    FIELD(id),          FIELD(handle),    FIELD(kind),   FIELD(flags),  FIELD(local_rank), FIELD(size),
    FIELD(remote_size), FIELD(run_count), FIELD(steps),  FIELD(call),   FIELD(site),       FIELD(name),
    FIELD(parent_id),   FIELD(birth),     FIELD(opened), FIELD(closed), FIELD(port),       FIELD(empty_steps)
};
#undef OURS

#define OURS struct record_run
static const struct field run_fields[MAX_FIELDS] = { FIELD(first), FIELD(stride), FIELD(count) };
#undef OURS

#define OURS struct record_step
static const struct field step_fields[MAX_FIELDS] = { FIELD(context), FIELD(root),  FIELD(reduction),
                                                      FIELD(number),  FIELD(bytes), FIELD(history),
                                                      FIELD(call),    FIELD(site) };
#undef OURS

#define OURS struct record_channel
static const struct field channel_fields[MAX_FIELDS] = { FIELD(context), FIELD(peer), FIELD(inexact),
                                                         FIELD(sent), FIELD(received) };
#undef OURS

#define OURS struct record_send
static const struct field send_fields[MAX_FIELDS] = {
    FIELD(context),        FIELD(peer),     FIELD(tag),   FIELD(flags),
    FIELD(first_sequence), FIELD(sequence), FIELD(count), FIELD(alike),
    FIELD(bytes),          FIELD(call),     FIELD(site)
};
#undef OURS

#define OURS struct record_operation
static const struct field operation_fields[MAX_FIELDS] = { FIELD(context),  FIELD(kind),    FIELD(flags),
                                                           FIELD(peer),     FIELD(tag),     FIELD(waiter),
                                                           FIELD(sequence), FIELD(ordinal), FIELD(bytes),
                                                           FIELD(buffer),   FIELD(call),    FIELD(site) };
#undef OURS

#define OURS struct record_past_call
static const struct field past_call_fields[MAX_FIELDS] = { FIELD(context), FIELD(kind),    FIELD(peer),
                                                           FIELD(tag),     FIELD(repeats), FIELD(call),
                                                           FIELD(site) };
#undef OURS

#define OURS struct remote_state
static const struct field state_fields[MAX_FIELDS] = {
    FIELD(version),        FIELD(updating),   FIELD(send_slots), FIELD(past_call_slots),
    FIELD(next_past_call), FIELD(threads),    FIELD(contexts),   FIELD(operations),
    FIELD(sends),          FIELD(past_calls), FIELD(timing),     FIELD(journal)
};
#undef OURS

#define OURS struct remote_node
static const struct field thread_node_fields[MAX_FIELDS] = { FIELD(next), FIELD(mark), FIELD(mark_cpu),
                                                             FIELD(trail) };
static const struct field operation_node_fields[MAX_FIELDS] = { FIELD(next), FIELD(waiter_serial),
                                                                FIELD(array), FIELD(type_bytes),
                                                                FIELD(type_flags) };
static const struct field context_node_fields[MAX_FIELDS] = { FIELD(next),       FIELD(serial),
                                                              FIELD(step_slots), FIELD(channel_slots),
                                                              FIELD(runs),       FIELD(steps),
                                                              FIELD(channels) };
#undef OURS

#define OURS struct remote_timing
static const struct field timing_fields[MAX_FIELDS] = {
    FIELD(latest_mark), FIELD(latest_span_end), FIELD(shared), FIELD(site_count), FIELD(cell_count),
    FIELD(span_slots),  FIELD(sites),           FIELD(cells),  FIELD(spans)
};
#undef OURS

#define OURS struct remote_site
static const struct field site_fields[MAX_FIELDS] = { FIELD(address), FIELD(call), FIELD(count),
                                                      FIELD(short_ns), FIELD(long_count) };
#undef OURS

#define OURS struct remote_cell
static const struct field cell_fields[MAX_FIELDS] = { FIELD(total_ns), FIELD(count), FIELD(site),
                                                      FIELD(flags) };
#undef OURS

#define OURS struct remote_span
static const struct field span_fields[MAX_FIELDS] = { FIELD(began),     FIELD(ended),    FIELD(cpu_began),
                                                      FIELD(cpu_ended), FIELD(trail),    FIELD(tid),
                                                      FIELD(flags),     FIELD(next_site) };
#undef OURS

#define OURS struct journal
static const struct field journal_fields[MAX_FIELDS] = { FIELD(begun), FIELD(returned),
                                                         FIELD(finished_request),
                                                         FIELD(finished_request_mask), FIELD(entries) };
#undef OURS

#define OURS struct journal_entry
static const struct field entry_fields[MAX_FIELDS] = { FIELD(habit),  FIELD(tag),      FIELD(count),
                                                       FIELD(waiter), FIELD(position), FIELD(buffer),
                                                       FIELD(request) };
#undef OURS

static const struct {
    const char *type;
    const struct field *fields;
} shapes[SHAPE_COUNT] = {
    [RECORD_PROCESS] = { "mpiwhy_process_row", process_fields },
    [RECORD_THREADS] = { "mpiwhy_thread_row", thread_fields },
    [RECORD_CONTEXTS] = { "mpiwhy_context_row", context_fields },
    [RECORD_RUNS] = { "mpiwhy_run_row", run_fields },
    [RECORD_STEPS] = { "mpiwhy_step_row", step_fields },
    [RECORD_CHANNELS] = { "mpiwhy_channel_row", channel_fields },
    [RECORD_SENDS] = { "mpiwhy_send_row", send_fields },
    [RECORD_OPERATIONS] = { "mpiwhy_operation_row", operation_fields },
    [RECORD_PAST_CALLS] = { "mpiwhy_past_call_row", past_call_fields },
    [SHAPE_STATE] = { "mpiwhy_state_t", state_fields },
    [SHAPE_THREAD] = { "mpiwhy_thread", thread_node_fields },
    [SHAPE_CONTEXT] = { "mpiwhy_context", context_node_fields },
    [SHAPE_OPERATION] = { "mpiwhy_operation", operation_node_fields },
    [SHAPE_TIMING] = { "mpiwhy_timing_t", timing_fields },
    [SHAPE_SITE] = { "mpiwhy_site", site_fields },
    [SHAPE_CELL] = { "mpiwhy_cell", cell_fields },
    [SHAPE_SPAN] = { "mpiwhy_span", span_fields },
    [SHAPE_JOURNAL] = { "mpiwhy_journal", journal_fields },
    [SHAPE_ENTRY] = { "mpiwhy_journal_entry", entry_fields },
};

/* Fields that lie alike on both sides are copied as one. */
struct shape_layout {
    size_t size;
    size_t row_offset;
    size_t stretch_count;
    struct stretch {
        size_t our_offset, offset, size;
    } stretches[MAX_FIELDS];
};

struct recorder_layout {
    struct shape_layout of[SHAPE_COUNT];
};

static void add_field(struct shape_layout *layout, const struct field *field, size_t offset)
{
    struct stretch *last = layout->stretch_count ? &layout->stretches[layout->stretch_count - 1] : NULL;
    if (last && last->our_offset + last->size == field->our_offset && last->offset + last->size == offset)
        last->size += field->size;
    else
        layout->stretches[layout->stretch_count++] =
            (struct stretch){ field->our_offset, offset, field->size };
}

static bool look_up(const struct debuggee *debuggee, int shape, struct shape_layout *ret)
{
    mqs_type *type = debuggee_type(debuggee, shapes[shape].type);
    int size = type ? debuggee_type_size(debuggee, type) : 0;
    if (size <= 0 || size > MAX_STRUCT_BYTES)
        return false;
    ret->size = size;
    const struct field *fields = shapes[shape].fields;
    for (size_t i = 0; i < MAX_FIELDS && fields[i].name; i++) {
        int offset = debuggee_field_offset(debuggee, type, fields[i].name);
        if (offset < 0 || offset + fields[i].size > ret->size)
            return false;
        add_field(ret, &fields[i], offset);
    }
    bool holds_row = shape >= SHAPE_STATE && shape < SHAPE_TIMING;
    int row_offset = holds_row ? debuggee_field_offset(debuggee, type, "row") : 0;
    ret->row_offset = row_offset;
    return row_offset >= 0;
}

/* A row is decoded from the copy of its node. */
static bool holds(const struct recorder_layout *layout, enum shape node, enum record_table table)
{
    return layout->of[node].row_offset + layout->of[table].size <= layout->of[node].size;
}

struct recorder_layout *recorder_layout_new(const struct debuggee *debuggee)
{
    struct recorder_layout *layout = debugger_allocate(sizeof *layout);
    bool whole = layout;
    for (int shape = 0; whole && shape < SHAPE_COUNT; shape++)
        whole = look_up(debuggee, shape, &layout->of[shape]);
    if (whole && holds(layout, SHAPE_THREAD, RECORD_THREADS) &&
        holds(layout, SHAPE_CONTEXT, RECORD_CONTEXTS) && holds(layout, SHAPE_OPERATION, RECORD_OPERATIONS))
        return layout;
    debugger_free(layout);
    return NULL;
}

bool recorder_layout_read(const struct recorder_layout *layout, const struct debuggee *debuggee, int shape,
                          uint64_t array, size_t index, void *ret)
{
    const struct shape_layout *theirs = &layout->of[shape];
    char bytes[MAX_STRUCT_BYTES];
    if (!debuggee_read(debuggee, array + index * theirs->size, bytes, theirs->size))
        return false;
    recorder_layout_decode(layout, shape, bytes, 0, ret);
    return true;
}

void recorder_layout_decode(const struct recorder_layout *layout, int shape, const char *array, size_t index,
                            void *ret)
{
    const struct shape_layout *theirs = &layout->of[shape];
    const char *bytes = array + index * theirs->size;
    for (const struct stretch *each = theirs->stretches; each < theirs->stretches + theirs->stretch_count;
         each++)
        memcpy((char *)ret + each->our_offset, bytes + each->offset, each->size);
}

size_t recorder_layout_size(const struct recorder_layout *layout, int shape)
{
    return layout->of[shape].size;
}

size_t recorder_layout_row_offset(const struct recorder_layout *layout, enum shape shape)
{
    return layout->of[shape].row_offset;
}
