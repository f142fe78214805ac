/* One rank during a look, from what is copied out of it to its seat in the snapshot. */
#pragma once

#include "collect/collect.h"
#include "collect/translate_ids.h"

struct rank_reading {
    struct rank *rank;
    struct process *process;
    struct queue_reader *reader; /* NULL when the look reads no queues and no record of this rank */
    struct process_sample sample;
    struct cached_rank *cached; /* NULL for a core */
    bool is_progress_check;
    bool has_copy; /* of the queues, as they were at one moment */
    bool was_changing; /* while they were read */
};

/* An empty array of visits. It owns their samples only. */
GArray *rank_readings_new(void);

/* Does everything slow, before any rank is held. Makes `*reader` if it is needed, for the caller to keep. */
struct rank_reading *read_rank_begin(GArray *readings, struct rank *rank, struct process *process,
                                     struct queue_reader **reader, const struct collect_options *options);

/* These read the queues: the first from the rank's memory, and the second at any time after. */
void read_rank_copy_queues(struct rank_reading *reading);
void read_rank_parse_queues(struct rank_reading *reading);

/* Copies them from a rank that may be running. What does not read the same twice is marked unknown. */
void read_rank_copy_queues_checked(struct rank_reading *reading);

bool rank_is_torn(const struct rank *rank);

/* Tries again while the running rank is caught in the middle of an update. */
void read_rank_progress(struct rank *rank, struct queue_reader *reader, bool full_record, int tries);

/* Unwinds the stacks, and turns addresses into places. `worlds` is of struct world_span. */
void read_ranks_finish(const GArray *readings, const GArray *worlds, struct snapshot *snapshot);

void rank_mark_unread(struct rank *rank, enum rank_presence presence, const char *why);
void rank_mark_gone(struct rank *rank);
