/* The watcher's loop: it checks the job's progress, inspects the job when the schedule says so, and decides
 * what to report, save and kill. */
#pragma once

#include "mpir/launchers/process_id.h"
#include "watch/options.h"
#include "watch/watched_job.h"

struct watch_loop {
    /* The caller fills in these. */
    struct watch_options options;
    struct live_job *first_job; /* NULL if the loop has to open the job itself */
    pid_t pid; /* names the job, or the script that runs jobs; 0 if that is not on this machine */
    struct process_id process; /* of `pid` under `mpiwhy watch`, else none */
    GAsyncQueue *requests; /* any item in it asks for an inspection */

    GMutex exit_lock; /* held during work that an exit must not cut short */
    struct watched_job *watched; /* NULL while there is no job */
    bool has_read_a_job;
    bool has_saved; /* a snapshot; guarded by `exit_lock` */
    uint64_t retry_ns; /* the pause after a progress check has failed */
    uint64_t check_cost_ns; /* the average CPU time of a progress check */
};

enum watch_outcome { WATCH_JOB_ENDED, WATCH_FAILED, WATCH_FOUND_DEADLOCK, WATCH_MUST_KILL };

/* Needs a thread of its own, while another keeps up the heartbeat. Only WATCH_FAILED sets the error. Under
 * `mpiwhy run` the loop outlasts deadlocks, errors and the end of a job, so only WATCH_MUST_KILL ends it. */
enum watch_outcome watch_loop_run(struct watch_loop *loop, GError **error);
