/* Where the recorder's fields lie, from the debugger's type lookups. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/record.h"

/* What the DLL needs of the structs in mpir/recorder/state.h that hold the rows. */
struct remote_state {
    uint32_t version, updating, send_slots, past_call_slots, next_past_call;
    uint64_t threads, contexts, operations, sends, past_calls;
};

struct remote_node {
    uint64_t next;
    uint64_t waiter_serial;
    int32_t serial;
    uint32_t step_slots, channel_slots;
    uint64_t runs, steps, channels;
};

/* The first RECORD_TABLE_COUNT shapes are the rows. */
enum shape { SHAPE_STATE = RECORD_TABLE_COUNT, SHAPE_THREAD, SHAPE_CONTEXT, SHAPE_OPERATION, SHAPE_COUNT };

struct recorder_layout;

/* NULL when a type or a field is missing. Free it with debugger_free. */
struct recorder_layout *recorder_layout_new(const struct target *target);

/* Reads element `index` of an array of that shape into its struct on our side. */
bool recorder_layout_read(const struct recorder_layout *layout, const struct target *target, int shape,
                          uint64_t array, size_t index, void *ret);

/* Where the `row` field lies in a shape that holds one. */
size_t recorder_layout_row_offset(const struct recorder_layout *layout, enum shape shape);
