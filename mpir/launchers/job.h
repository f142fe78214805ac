/* Finds this machine's MPI jobs and their ranks, from /proc alone. */
#pragma once

#include "common/cleanup.h"
#include "common/rank_id.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct job_rank {
    enum rank_presence presence;
    struct rank_id id;
    guint64 start_ticks; /* of a rank that is here; tells it from a later process with its pid */
};

struct job {
    pid_t pid; /* how the user names the job: the starter, else the launcher, else the only rank; or 0 */
    const char *scheduler_id; /* interned; "slurm:JOB[.STEP]" for a job that is known from Slurm, else NULL */
    pid_t starter_pid; /* 0 when the job was started without us */
    pid_t launcher_pid; /* 0 for a program that was started alone. A daemon stands in for one that is
                           elsewhere */
    const char *launcher; /* "hydra", "openmpi", ... */
    bool size_known; /* false when the first world may have more ranks than are listed */
    GArray *ranks; /* of struct job_rank: the first world's, in order, then each spawned world's */
    bool has_recorder; /* a starter launched it, perhaps on another machine */
    const char *first_world_name; /* interned; the launcher's name for it. May be NULL */
    struct local_job *local_job; /* NULL when the job is wholly on this machine, and after job_find() */
};

/* The job that `pid` starts, launches or is a rank of. It has at least one rank that is not
 * RANK_GONE_OR_LATE. */
struct job *job_find(pid_t pid, GError **error);

/* Also finds the way to the job's other nodes. A job that has any may have no rank here. */
struct job *job_find_multinode(pid_t pid, GError **error);

/* The invoking user's jobs, as job_find_multinode() gives them, oldest first. The array owns them. */
GPtrArray *job_list(void);

/* With no pid and no rank. */
struct job *job_new_empty(const char *launcher);

/* Interned. Its step, else its pid. */
const char *job_name(const struct job *job);

void job_free(struct job *job);
DEFINE_SCOPED(job)
