/* One rank during a look, from what is copied out of it to its seat in the snapshot. */
#pragma once

#include "collect/adopt.h"
#include "collect/collect.h"

struct visit {
    struct rank *rank;
    struct process *process;
    struct queue_reader *reader; /* NULL when the look reads no queues and no record of this rank */
    struct process_sample sample;
    struct open_rank *open; /* NULL for a core */
    bool is_pulse;
};

/* An empty array of visits. It owns their samples only. */
GArray *visits_new(void);

/* Does everything slow, before any rank is held. Makes `*reader` if it is needed, for the caller to keep. */
struct visit *visits_add(GArray *visits, struct rank *rank, struct process *process,
                         struct queue_reader **reader, const struct collect_options *options);

/* These read the queues: the first while the rank is still, and the second at any time after. */
void visit_copy_queues(struct visit *visit);
void visit_list_queues(struct visit *visit);

/* Unwinds the stacks, and turns addresses into places. `worlds` is of struct world_span. */
void visits_finish(const GArray *visits, const GArray *worlds, struct snapshot *snapshot);

void rank_mark_unread(struct rank *rank, enum presence presence, const char *why);
void rank_mark_gone(struct rank *rank);
