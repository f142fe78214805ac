/* Announces each world of a job to debuggers, once all of its ranks are there. */
#pragma once

#include "mpir/launchers/numbering.h"
#include "mpir/starter/hold_server.h"

/* For a rank that is out of reach, has ended, or never calls MPI_Init. */
#define ROSTER_PATIENCE_US (10 * G_TIME_SPAN_SECOND)

struct roster {
    const struct gate *gate;
    pid_t leader; /* the process with which the announced job ends; 0 without one */
    guint64 leader_start_ticks;
    GHashTable *announced; /* of ranks, each as its pid and host */
    GHashTable *departing; /* the same, for the job before: its ranks may outlive its leader */
    struct numbering *numbering;
    GArray *order; /* of the first world, as numbering_order() gave it for MPIR_proctable */
    bool owes_order; /* debuggers have yet to be told that it has changed */
    guint newcomers; /* how many ranks the last look found unannounced */
    guint last_size;
    gint64 news_us;
    bool waits_for_nobody; /* the next look is announced as it is */
    bool owes_launch; /* the next look raises the launch event again */
};

/* What one look found. */
struct sighting {
    const struct job *job;
    pid_t leader;
    const guint8 *is_expected; /* for each rank, whether another node's gate expects it; or NULL */
};

void roster_init(struct roster *roster, const struct gate *gate);

/* Empties the tables, for another job such as a script's next. */
void roster_restart(struct roster *roster);

/* The process with which a job ends. */
pid_t leader_of(const struct job *job);

/* Follows a job that is already running, and waits for none of its ranks. */
bool roster_adopt(struct roster *roster, const struct job *job, GError **error);

/* Raises the events that are due. `sighting` is NULL when no rank was found. */
void roster_consider(struct roster *roster, const struct sighting *sighting);

bool roster_job_has_ended(const struct roster *roster);

/* Whether some ranks wait for the rest of their world. */
static inline bool roster_is_incomplete(const struct roster *roster)
{
    return roster->newcomers > 0;
}
