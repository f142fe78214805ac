/* Reads the recorder's memory into the tables of mqd/record.h, and from those into queues. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/source.h"

struct recorder_layout;

struct recorder {
    uint64_t address; /* of mpiwhy_state; 0 in a rank without a recorder */
    struct recorder_layout *layout; /* NULL when its types were not found */
    const char *gap; /* why the tables are empty although there is a recorder */
    struct vector tables[RECORD_TABLE_COUNT];
    struct vector names; /* call names, read once each */
};

/* Does the symbol and type lookups. */
void recorder_open(struct recorder *recorder, const struct target *target);
void recorder_close(struct recorder *recorder);

/* Replaces the tables with what the rank holds now. */
void recorder_read(struct recorder *recorder, const struct target *target);

/* The same with the process, thread and timing rows alone, from a rank that may be running. */
void recorder_read_pulse(struct recorder *recorder, const struct target *target);

/* For the readers of the tables. The second turns a pointer into the rank into one to our copy of the name.
 */
bool recorder_keep(struct recorder *recorder, enum record_table table, const void *row);
bool recorder_fetch_name(struct recorder *recorder, const struct target *target, const char **call);

/* Adds the communicators, the sends and the receives of the last read to an empty view. */
void recorder_fill_view(const struct recorder *recorder, struct view *view);
