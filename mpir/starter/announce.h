/* Announces each world of a job to debuggers, once all of its ranks are there. */
#pragma once

#include "mpir/launchers/rank_order.h"
#include "mpir/starter/hold_server.h"

/* For a rank that is out of reach, has ended, or never calls MPI_Init. */
#define ANNOUNCE_TIMEOUT_US (10 * G_TIME_SPAN_SECOND)

struct announcer {
    const struct hold_server *hold_server;
    pid_t leader; /* the process with which the announced job ends; 0 without one */
    guint64 leader_start_ticks;
    GHashTable *announced; /* of ranks, each as its pid and host */
    GHashTable *previous_job; /* the same, for the job before: its ranks may outlive its leader */
    struct rank_order *rank_order;
    GArray *order; /* of the first world, as rank_order_tasks() gave it for MPIR_proctable */
    bool is_reorder_pending; /* debuggers have yet to be told that it has changed */
    guint new_ranks; /* how many ranks the last look found unannounced */
    guint last_size;
    gint64 last_change_us;
    bool is_attaching; /* the next look is announced as it is */
    bool is_launch_pending; /* the next look raises the launch event again */
};

/* What one look found. */
struct found_job {
    const struct job *job;
    pid_t leader;
    const guint8 *is_expected; /* for each rank, whether another node's gate expects it; or NULL */
};

void announce_init(struct announcer *announcer, const struct hold_server *hold_server);

/* Empties the tables, for another job such as a script's next. */
void announce_restart(struct announcer *announcer);

/* The process with which a job ends. */
pid_t announce_leader_of(const struct job *job);

/* Follows a job that is already running, and waits for none of its ranks. */
bool announce_attach(struct announcer *announcer, const struct job *job, GError **error);

/* Raises the events that are due. `found` is NULL when no rank was found. */
void announce_update(struct announcer *announcer, const struct found_job *found);

bool announce_job_has_ended(const struct announcer *announcer);

/* Whether some ranks wait for the rest of their world. */
static inline bool announce_is_incomplete(const struct announcer *announcer)
{
    return announcer->new_ranks > 0;
}
