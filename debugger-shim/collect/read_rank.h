/* The steps of reading one rank, from copying its memory to filling in its struct rank. */
#pragma once

#include "collect/collect.h"
#include "collect/local_to_job_ids.h"
#include "python/sample.h"

struct rank_reading {
    struct rank *rank;
    struct process *process;
    struct queue_reader *reader; /* NULL when neither its queues nor its record are read */
    struct process_sample sample;
    struct python_sample *python; /* NULL for a rank without CPython */
    struct cached_rank *cached; /* NULL for a core */
    const char *const *variables; /* as in struct collect_options */
    uint64_t began_ns; /* before any thread was read, on CLOCK_MONOTONIC */
    bool is_baseline; /* see COLLECT_BASELINE */
    bool is_brief; /* a baseline of a running rank, with only its record and native stacks, which need no stop
                    */
    bool has_copy; /* the queues were copied, as they were at one moment */
    bool was_changing; /* the queues changed while they were read */
};

/* Returns an empty array of struct rank_reading, which owns only their samples. */
GArray *rank_readings_new(void);

/* Does everything slow before any rank is stopped. Creates `*reader` if needed, for the caller to keep. */
struct rank_reading *read_rank_begin(GArray *readings, struct rank *rank, struct process *process,
                                     struct cached_rank *cached, struct queue_reader **reader,
                                     const struct collect_options *options);

/* Returns true if the rank was read briefly, but was not found running. It must then be read in full. */
bool read_rank_drop_if_too_brief(struct rank_reading *reading, const struct collect_options *options);

/* The first copies the queues out of the rank's memory. The second parses that copy, at any later time. */
void read_rank_copy_queues(struct rank_reading *reading);
void read_rank_parse_queues(struct rank_reading *reading);

/* Copies the queues of a rank that may be running. Whatever differs between two reads is marked unknown. */
void read_rank_copy_queues_checked(struct rank_reading *reading);

/* Reads the recorder's tables without a stop, and tries again if the recorder is caught in the middle of an
 * update. */
void read_rank_progress(struct rank *rank, struct queue_reader *reader, bool full_record, int tries);

/* Unwinds the stacks, and turns addresses into locations. `worlds` is an array of struct world_span. */
void read_ranks_finish(const GArray *readings, const GArray *worlds, struct snapshot *snapshot);

void rank_mark_unread(struct rank *rank, enum rank_presence presence, const char *reason);
void rank_mark_gone(struct rank *rank);
