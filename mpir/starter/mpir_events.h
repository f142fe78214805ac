/* Announces each world to debuggers, through the MPIR tables and events, once it has all its ranks. */
#pragma once

#include "mpir/launchers/process_id.h"
#include "mpir/launchers/task_to_rank.h"
#include "mpir/starter/hold_server.h"

/* How long a world waits for a rank that is unreachable, has exited, or never calls MPI_Init. */
#define ANNOUNCE_TIMEOUT_US (10 * G_TIME_SPAN_SECOND)

struct mpir_events {
    const struct hold_server *hold_server;
    struct process_id leader; /* of the announced job, if there is one. See mpir_events_leader_of() */
    GHashTable *announced; /* the set of announced ranks, by pid and host */
    GHashTable *previous_job; /* the same for the job before, whose ranks may outlive its leader */
    struct rank_order *rank_order;
    GArray *order; /* rank_order_tasks() of the world that is in MPIR_proctable */
    bool is_reorder_pending; /* the order has changed, and no event has said so yet */
    guint new_ranks; /* how many unannounced ranks wait for the rest of their world */
    guint last_size; /* how many ranks the last search listed */
    gint64 last_change_us;
    bool is_attaching; /* the next search is announced even if ranks are missing */
    bool is_launch_pending; /* the next search raises the launch event again */
};

void mpir_events_init(struct mpir_events *events, const struct hold_server *hold_server);

/* Empties the tables for another job, such as the next one that a script starts. */
void mpir_events_restart(struct mpir_events *events);

/* Returns the job's leader: the process whose exit ends the job, usually the launcher. */
pid_t mpir_events_leader_of(const struct job *job);

/* Follows a job that is already running, and waits for none of its ranks. */
bool mpir_events_attach(struct mpir_events *events, const struct job *job, GError **error);

/* Takes the result of a search, updates the tables, and raises the events that are due. */
void mpir_events_update(struct mpir_events *events, const struct job *job);
