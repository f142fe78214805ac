/* Finds this node's MPI jobs from /proc alone. A job holds the process table: one entry for each rank. */
#pragma once

#include "common/cleanup.h"
#include "common/rank_id.h"

#include <glib.h>

struct job_rank {
    enum rank_presence presence;
    struct rank_id id;
    guint64 start_ticks; /* for RANK_PRESENT; distinguishes the process from a later one with its pid */
    bool is_hold_expected; /* for RANK_ELSEWHERE, in the starter: its node is about to hold it in MPI_Init */
};

struct job {
    pid_t pid; /* how the user names the job: the starter, else the launcher, else the only rank; or 0 */
    const char *scheduler_id; /* interned; the target that names it if a scheduler reported it, else NULL */
    pid_t starter_pid; /* 0 if the job was started without mpiwhy-run */
    pid_t launcher_pid; /* a daemon's pid if the launcher is on another node; 0 without a launcher */
    const char *launcher; /* "hydra", "openmpi", ... */
    bool size_known; /* false if the first world may have more ranks than are listed */
    GArray *ranks; /* of struct job_rank: the first world's, in order, then each spawned world's */
    bool has_recorder; /* mpiwhy-run started it, perhaps on another node */
    const char *first_world_name; /* interned; may be NULL */
    struct local_job *local_job; /* NULL if the job runs on this node alone, and after job_find() */
};

/* Finds the job that `pid` starts, launches or is a rank of. It has at least one rank that is not gone. */
struct job *job_find(pid_t pid, GError **error);

/* Does the same, and also finds the job's other nodes. A job that has any may have no rank here. */
struct job *job_find_multinode(pid_t pid, GError **error);

/* Does the same, and also finds a job whose ranks have all ended, if its launcher waits for a leftover. */
struct job *job_find_to_inspect(pid_t pid, GError **error);

/* Returns this user's jobs, the oldest first, as job_find_to_inspect() finds them. The array owns them. */
GPtrArray *job_list(void);

/* Returns a job with no pid and no ranks. */
struct job *job_new_empty(const char *launcher);

/* Appends a world's ranks to the process table, and gives them the world's number and its parent. */
struct world;
void job_add_world(struct job *job, const struct world *world, int number, int parent);

/* Returns the scheduler_id, or else the pid, as an interned string. */
const char *job_name(const struct job *job);

void job_free(struct job *job);
DEFINE_SCOPED(job)
