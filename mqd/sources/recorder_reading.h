/* One reading of the recorder's memory: fetches its structs, and bounds how many. */
#pragma once

#include "mqd/sources/recorder.h"
#include "mqd/sources/recorder_layout.h"

struct reading {
    struct recorder *recorder;
    const struct debuggee *debuggee;
    size_t slots_left;
    size_t next_known;
    struct map threads; /* their rows, by tid */
    struct vector run_ends; /* of uint64_t: how many members the table of runs has up to the end of each */
    struct vector bytes; /* the array that was fetched last */
};

static inline bool reading_read(struct reading *reading, int shape, uint64_t array, size_t index, void *ret)
{
    return recorder_layout_read(reading->recorder->layout, reading->debuggee, shape, array, index, ret);
}

static inline void reading_decode(const struct reading *reading, int shape, const char *array, size_t index,
                                  void *ret)
{
    recorder_layout_decode(reading->recorder->layout, shape, array, index, ret);
}

/* An array, in one read. It lasts until the next fetch. NULL if it cannot be read. */
static inline const char *reading_fetch(struct reading *reading, int shape, uint64_t array, size_t count)
{
    size_t size = count * recorder_layout_size(reading->recorder->layout, shape);
    if (size == 0)
        return "";
    if (size > reading->bytes.count && !vector_reset(&reading->bytes, 1, size))
        return NULL;
    return debuggee_read(reading->debuggee, array, reading->bytes.items, size) ? reading->bytes.items : NULL;
}

/* The same for the parts of a context that can change. */
static inline const char *reading_fetch_predicted(struct reading *reading, int shape, uint64_t array,
                                                  size_t count)
{
    struct recorder *recorder = reading->recorder;
    size_t size = count * recorder_layout_size(recorder->layout, shape);
    const char *bytes = size ? prefetch_find(&recorder->prefetch, reading->debuggee, array, size) : NULL;
    return bytes ? bytes : reading_fetch(reading, shape, array, count);
}

/* The rank is held meanwhile, so a length that cannot be is refused before any of its slots is read. */
static inline bool reading_afford(struct reading *reading, size_t slots)
{
    if (slots > reading->slots_left)
        return false;
    reading->slots_left -= slots;
    return true;
}

static inline bool reading_fetch_name(struct reading *reading, const char **call)
{
    return recorder_fetch_name(reading->recorder, reading->debuggee, call);
}

static inline bool reading_read_node(struct reading *reading, enum shape shape, enum record_table table,
                                     uint64_t address, struct remote_node *node_ret, void *row_ret)
{
    const char *bytes =
        (shape == SHAPE_CONTEXT ? reading_fetch_predicted : reading_fetch)(reading, shape, address, 1);
    if (!bytes || !reading_afford(reading, 1))
        return false;
    reading_decode(reading, shape, bytes, 0, node_ret);
    reading_decode(reading, table, bytes + recorder_layout_row_offset(reading->recorder->layout, shape), 0,
                   row_ret);
    return true;
}
