/* Takes a job's pulse, looks at it when the vigil says so, and decides what to report, save and kill. */
#pragma once

#include "watch/sibling_jobs.h"
#include "watch/watched_job.h"

struct watch_options {
    double timeout; /* in seconds; 0 when it was not given */
    bool kill;
    const char *save; /* NULL when not given, as is the next */
    const char *events;
};

struct watch_plan {
    struct watch_options options;
    struct reader_options reader;
    pid_t starter; /* 0 under `mpiwhy watch` */
    bool outlasts_trouble; /* it goes on after a deadlock, and when the job cannot be read */

    /* A script may run one job after another, so the job is opened anew whenever it is gone. */
    struct live_job *(*open)(void *data, GError **error);
    bool (*may_reopen)(void *data);
    void *data;
};

struct watch_loop {
    struct watch_plan plan;
    struct notifier *notifier;
    struct heartbeat heartbeat;
    struct sibling_jobs siblings;
    GAsyncQueue *requests;
    GMutex acting; /* held while it does what an exit must not cut short */

    struct watched_job *watched; /* NULL while there is no job */
    bool has_read_a_job;
    uint64_t retry_ns; /* the pause after a pulse that failed */
    gint64 troubled_since_us; /* 0 while every rank can be read */
    bool has_told_trouble;
    bool has_told_unrecorded;
    uint64_t pulse_cost_ns;
};

enum watch_outcome { WATCH_JOB_ENDED, WATCH_FAILED, WATCH_FOUND_DEADLOCK, WATCH_MUST_KILL };

void watch_loop_init(struct watch_loop *loop, const struct watch_plan *plan, struct notifier *notifier);

/* Takes a thread of its own, while another keeps up the heartbeat. WATCH_FAILED sets the error. */
enum watch_outcome watch_loop_run(struct watch_loop *loop, GError **error);

/* From any thread. */
void watch_loop_request_inspection(struct watch_loop *loop);
