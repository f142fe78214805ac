/* What the tables of schema.c and schema_record.c share. */
#pragma once

#include "snapshot/schema.h"

/* Describes a member of the struct that ROW names at the point of use. */
#define FIELD(name, member, type, ...) \
    { \
        .key = (name), .kind = FIELD_##type, .offset = offsetof(ROW, member), \
        .size = sizeof(((ROW *)0)->member), \
        .is_packed = _Generic(((ROW *)0)->member, struct recorder_table * \
                              : true, default \
                              : false), \
        __VA_ARGS__ \
    }
/* Evaluates to `value`, and fails to compile if that exceeds `max`. */
#define AT_MOST(value, max) ((value) + 0 * sizeof(char[(value) <= (max) ? 1 : -1]))
#define SCHEMA(rows, ...) \
    { \
        AT_MOST(sizeof(ROW), SCHEMA_MAX_ROW_BYTES), (const struct schema_field[]){ __VA_ARGS__, { 0 } }, \
            AT_MOST(sizeof((const struct schema_field[]){ __VA_ARGS__ }) / sizeof(struct schema_field), \
                    SCHEMA_MAX_FIELDS), \
            rows \
    }

static const struct value_name wildcards[] = { { "any", RECORD_ANY }, { "none", RECORD_NONE }, { 0 } };
static const struct value_name no_index[] = { { "none", -1 }, { 0 } };

/* The rows of the recorder's tables. */
extern const struct schema record_process_schema;
extern const struct schema record_caller_schema;
extern const struct schema record_context_schema;
extern const struct schema record_step_schema;
extern const struct schema record_counts_schema;
extern const struct schema record_count_run_schema;
extern const struct schema record_count_sums_schema;
extern const struct schema record_channel_schema;
extern const struct schema record_send_schema;
extern const struct schema record_operation_schema;
extern const struct schema record_past_call_schema;
extern const struct schema context_history_schema;
extern const struct schema record_span_schema;
extern const struct schema record_earlier_call_schema;
extern const struct schema record_tally_schema;
extern const struct schema record_loop_schema;
extern const struct schema record_loop_call_schema;
