/* The watcher's state machine for one job, and the times at which it inspects the job. It does no input or
 * output. docs/internals/watcher.md explains both.
 *
 *   from                   when                                                     to
 *   RUNNING                after the timeout, an inspection finds no progress       STALLED
 *   STALLED                every rank's counter shows the stall                     STALL_PROVEN
 *   STALL_PROVEN           the counters no longer show it                           STALLED
 *   STALLED, STALL_PROVEN  any rank makes progress                                  RUNNING
 *   any other              an inspection proves a deadlock; time never does         DEADLOCKED
 *   DEADLOCKED             one of the deadlocked ranks makes progress               RUNNING
 */
#pragma once

#include "diagnose/diagnose.h"
#include "watch/progress.h"

enum watch_state {
    STATE_RUNNING, /* no hang has been reported */
    STATE_STALLED, /* --kill does not act, since the job may make progress that we cannot see */
    STATE_STALL_PROVEN, /* --kill acts if --timeout was given too */
    STATE_DEADLOCKED, /* --kill acts */
};

enum watch_action {
    ACTION_NONE,
    ACTION_SAMPLE, /* inspect once, to see whether the ranks without a counter make progress */
    ACTION_CHECK_WAITS, /* read the blocked ranks' records, and inspect only if a deadlock is possible */
    ACTION_INSPECT_IDLE_JOB, /* no rank has made progress for unusually long */
    ACTION_CONFIRM_STALL, /* the timeout has passed, or the counters have only now come to show that */
};

enum action_result {
    RESULT_FAILED,
    RESULT_NEEDS_MORE_TIME, /* later inspections could prove more */
    RESULT_CONCLUSIVE,
    RESULT_NOT_INSPECTED, /* the records ruled out a deadlock, which is conclusive too */
};

/* Multiplies one of the watcher's own delays by MPIWHY_TIME_SCALE. No verdict depends on these delays. */
uint64_t scaled_time(uint64_t nanoseconds);

struct schedule *schedule_new(uint64_t timeout_ns);
void schedule_free(struct schedule *schedule);

/* Takes every progress check and inspection. `is_paused` says that the job is suspended now, or that the
 * watcher was since the last update. Returns whether progress has made the latest report obsolete. */
bool schedule_update(struct schedule *schedule, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool is_paused);

/* Returns whether the diagnosis proves a deadlock that was not known yet. */
bool schedule_add_deadlock(struct schedule *schedule, const struct diagnosis *diagnosis);
void schedule_add_stall(struct schedule *schedule);

enum watch_state schedule_state(const struct schedule *schedule);
const rankset *schedule_deadlocked_ranks(const struct schedule *schedule);
const struct job_progress *schedule_progress(const struct schedule *schedule);

/* Nothing may be reported or killed while the job is paused, nor for a moment afterwards, because a debugger
 * may only be stepping through it. */
bool schedule_may_act(const struct schedule *schedule);

/* Both say that the timeout has passed without progress. The second also requires that the counter of every
 * living rank shows it. */
bool schedule_is_stalled(const struct schedule *schedule);
bool schedule_counters_show_stall(const struct schedule *schedule);

/* Returns the time until an action is due if no rank makes progress, or UINT64_MAX for never. */
uint64_t schedule_time_to_action(const struct schedule *schedule);

/* Returns the action that is due. Unless that is ACTION_NONE, the caller does it and passes the result on. */
enum watch_action schedule_begin_action(struct schedule *schedule);
void schedule_end_action(struct schedule *schedule, enum action_result result);
