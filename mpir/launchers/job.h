/* Finds this machine's MPI jobs and their ranks, from /proc alone. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum rank_presence {
    RANK_HERE,
    RANK_ABSENT, /* it belongs on this machine and has no process: it exited, or has not started yet */
    RANK_UNSEEN, /* on another machine, or among processes that we may not inspect */
};

struct job_rank {
    enum rank_presence presence;
    int world; /* 0 for the world that the launcher started */
    int world_rank;
    int parent; /* the index in `ranks` of the rank that spawned its world; -1 for none, or when unknown */
    pid_t pid; /* 0 unless RANK_HERE. Under a wrapper script, the process that loaded MPI */
    bool has_mpi; /* false while the process has loaded no MPI library */
    const char *host; /* interned; NULL when unknown */
    const char *executable; /* interned and absolute; NULL when unknown */
};

struct job {
    pid_t pid; /* how the user names the job: the starter, else the launcher, else the only rank */
    pid_t starter_pid; /* 0 when the job was started without us */
    pid_t launcher_pid; /* 0 for a program that was started alone */
    const char *launcher; /* "hydra", "openmpi", ... */
    bool size_known; /* false when the first world may have more ranks than are listed */
    GArray *ranks; /* of struct job_rank: the first world's, in order, then each spawned world's */
};

/* The job that `pid` starts, launches or is a rank of. It has at least one rank that is not RANK_ABSENT. */
struct job *job_find(pid_t pid, GError **error);

/* The invoking user's jobs, oldest first. The array owns them. */
GPtrArray *job_list(void);

void job_free(struct job *job);
DEFINE_SCOPED(job)
