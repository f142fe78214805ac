/* Takes the snapshots of the job that is being watched, and passes each to the schedule and the notifier. */
#pragma once

#include "inspect/until_verdict.h"
#include "watch/heartbeat.h"
#include "watch/notifier.h"
#include "watch/running_notices.h"
#include "watch/schedule.h"

struct watched_job {
    struct live_job *live_job;
    struct schedule *schedule;
    struct reader_options reader;
    pid_t launcher_pid;
    uint64_t snapshot_time; /* of the latest that the schedule got */
    bool is_suspended;
    struct snapshot *sample; /* the latest, or NULL */
    struct running_notices *notices;
};

/* Takes ownership of `live_job`. */
struct watched_job *watched_job_new(struct live_job *live_job, uint64_t timeout_ns,
                                    struct reader_options reader);
void watched_job_free(struct watched_job *watched);

/* Whether a job without ranks may still get some, so that its agents are worth keeping. */
bool watched_job_may_get_ranks(const struct watched_job *watched);

/* Stops no rank. Also fails with ERROR_GONE when a script has gone on to its next job. */
struct snapshot *watched_job_check_progress(struct watched_job *watched, GError **error);

/* Stops no rank. Returns false if the waits that the latest progress check showed cannot be a deadlock. */
bool watched_job_may_be_deadlocked(struct watched_job *watched);

/* Inspects once, and compares the ranks with the previous sample. */
void watched_job_sample(struct watched_job *watched);

/* Inspects `min_count` times, or a few times more if a deadlock is possible. Returns NULL on failure. */
struct diagnosed_snapshot *watched_job_inspect(struct watched_job *watched, int min_count);

/* Inspects as `mpiwhy PID` does. Unless the user has asked, only threads that wait in MPI are stopped. */
struct diagnosed_snapshot *watched_job_diagnose(struct watched_job *watched, bool is_asked, GError **error);

/* Inspects once more, and reads everything. Returns NULL if that fails or gives another verdict. */
struct diagnosed_snapshot *watched_job_inspect_fully(struct watched_job *watched,
                                                     const struct diagnosed_snapshot *earlier);
