/* Follows each rank's progress counter and blocking call from one snapshot to the next.
 *
 * All times are on a clock of its own, which runs only while both the job and the watcher do. */
#pragma once

#include "snapshot/snapshot.h"

/* A state that the rank cannot leave by itself: it is in a blocking call, has finalized, or has exited. */
struct tracked_wait {
    uint64_t id; /* differs from one wait to the next; 0 if the rank does not wait */
    bool is_call;
    uint64_t since;
    guint threads; /* counted only under MPI_THREAD_MULTIPLE */
    bool is_checked; /* the schedule has had it checked for a deadlock */
};

struct rank_progress {
    pid_t pid;
    bool has_counter; /* now or earlier */
    uint64_t counter;
    bool has_progressed; /* in the latest update */
    uint64_t progressed_at;
    struct tracked_wait wait;
};

struct job_progress {
    GArray *ranks; /* of struct rank_progress */
    uint64_t now;
    bool is_paused;
    uint64_t progressed_at;
    uint64_t unchanged_since; /* no counter has changed since then, and no rank with a counter has exited */
    uint64_t longest_idle_ns; /* of the periods without progress that have ended */
    bool all_have_counters; /* the latest update read a reliable counter from every living rank */
    bool needs_samples; /* some rank uses MPI without a counter */
    bool has_seen_progress; /* the first reading of a counter does not count as progress here */
    bool uses_mpi; /* some rank has MPI loaded; otherwise the job can neither progress nor stall */
    bool has_left_mpi; /* every rank has finalized or exited */
};

/* Returns whether any rank has made progress. `is_paused` stops the clock. */
bool progress_update(struct job_progress *job, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool is_paused);

static inline uint64_t progress_idle_ns(const struct job_progress *job)
{
    return job->now - job->progressed_at;
}
