/* The state of one pass over the recorder's memory. It fetches structs, and limits how many. */
#pragma once

#include "mqd/sources/recorder.h"
#include "mqd/sources/recorder_layout.h"

struct recorder_reader {
    struct recorder *recorder;
    const struct debuggee *debuggee;
    size_t slots_left;
    size_t next_known;
    struct map threads; /* their rows, by tid */
    struct vector run_ends; /* of uint64_t: how many members the table of runs has up to the end of each */
    struct vector bytes; /* the array that was fetched last */
};

static inline bool reader_read(struct recorder_reader *reader, int type_id, uint64_t array, size_t index,
                               void *ret)
{
    return recorder_layout_read(reader->recorder->layout, reader->debuggee, type_id, array, index, ret);
}

static inline void reader_decode(const struct recorder_reader *reader, int type_id, const char *array,
                                 size_t index, void *ret)
{
    recorder_layout_decode(reader->recorder->layout, type_id, array, index, ret);
}

/* Fetches an array in one read, or returns NULL. The result lasts until the next fetch. */
static inline const char *reader_fetch(struct recorder_reader *reader, int type_id, uint64_t array,
                                       size_t count)
{
    size_t size = count * recorder_layout_size(reader->recorder->layout, type_id);
    if (size == 0)
        return "";
    if (size > reader->bytes.count && !vector_reset(&reader->bytes, 1, size))
        return NULL;
    return debuggee_read(reader->debuggee, array, reader->bytes.items, size) ? reader->bytes.items : NULL;
}

/* Does the same through the prefetch, for the parts of a context that can change. */
static inline const char *reader_fetch_predicted(struct recorder_reader *reader, int type_id, uint64_t array,
                                                 size_t count)
{
    struct recorder *recorder = reader->recorder;
    size_t size = count * recorder_layout_size(recorder->layout, type_id);
    const char *bytes = size ? prefetch_find(&recorder->prefetch, reader->debuggee, array, size) : NULL;
    return bytes ? bytes : reader_fetch(reader, type_id, array, count);
}

/* The rank is stopped meanwhile, so an impossible length is refused before any of its slots is read. */
static inline bool reader_take_slots(struct recorder_reader *reader, size_t slots)
{
    if (slots > reader->slots_left)
        return false;
    reader->slots_left -= slots;
    return true;
}

static inline bool reader_fetch_name(struct recorder_reader *reader, const char **call)
{
    return recorder_fetch_name(reader->recorder, reader->debuggee, call);
}

static inline bool reader_read_node(struct recorder_reader *reader, enum recorder_type type_id,
                                    enum record_table table, uint64_t address, struct remote_node *node_ret,
                                    void *row_ret)
{
    const char *bytes = (type_id == RECORDER_TYPE_CONTEXT ? reader_fetch_predicted
                                                          : reader_fetch)(reader, type_id, address, 1);
    if (!bytes || !reader_take_slots(reader, 1))
        return false;
    reader_decode(reader, type_id, bytes, 0, node_ret);
    reader_decode(reader, table, bytes + recorder_layout_row_offset(reader->recorder->layout, type_id), 0,
                  row_ret);
    return true;
}
