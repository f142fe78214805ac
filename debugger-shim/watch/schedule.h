/* Follows a job's pulses, and decides when its ranks are worth stopping for a look. No input or output.
 *
 * Its clock runs only while both the job and the watcher do. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

enum watch_action {
    ACTION_NONE,
    ACTION_SAMPLE, /* one look, to see whether the ranks without a counter move */
    ACTION_CHECK_WAITS, /* some ranks have stopped moving; look only if their records suggest a deadlock */
    ACTION_INSPECT_IDLE_JOB, /* the whole job has been quiet for unusually long */
    ACTION_CONFIRM_STALL, /* the timeout has passed, or counters have come to show that it has */
};

enum action_result {
    RESULT_FAILED,
    RESULT_NEEDS_MORE_TIME, /* later looks could prove more */
    RESULT_CONCLUSIVE,
    RESULT_NOT_INSPECTED, /* the records settled it, without a look */
};

/* One of the watcher's own waiting times, multiplied by MPIWHY_TIME_SCALE. No verdict depends on them. */
uint64_t scaled_time(uint64_t nanoseconds);

struct schedule;

struct schedule *schedule_new(uint64_t timeout_ns);
void schedule_free(struct schedule *schedule);
DEFINE_SCOPED(schedule)

/* Takes every pulse and look. `paused` says that the job is held now, or the watcher was since the last one.
 * Returns whether the job has moved. */
bool schedule_update(struct schedule *schedule, const struct snapshot *snapshot, uint64_t elapsed_ns,
                     bool paused);

/* Whether the latest feed showed one of these ranks to have moved. */
bool schedule_saw_progress(const struct schedule *schedule, const rankset *ranks);

/* Those that only another rank can move on, and those that have left MPI. */
rankset *schedule_waiting_ranks(const struct schedule *schedule);

enum watch_action schedule_due_action(const struct schedule *schedule);

/* The time until a duty falls due if nothing moves, or UINT64_MAX. */
uint64_t schedule_time_to_action(const struct schedule *schedule);

/* These bracket the looks of a duty. */
void schedule_begin_action(struct schedule *schedule, enum watch_action action);
void schedule_end_action(struct schedule *schedule, enum action_result result);

/* False while the job is paused, and for a moment afterwards: a debugger may only be stepping. */
bool schedule_may_act(const struct schedule *schedule);

/* The time since any progress was seen. */
uint64_t schedule_idle_ns(const struct schedule *schedule);

/* Unlike a move, this takes more than the first sight of a counter. */
bool schedule_has_seen_progress(const struct schedule *schedule);

/* Some rank has MPI loaded. Otherwise the job can neither progress nor stall. */
bool schedule_uses_mpi(const struct schedule *schedule);

/* Every rank has finalized or exited, so there is no progress left to wait for. */
bool schedule_has_left_mpi(const struct schedule *schedule);

/* No progress was seen for the timeout. The second also needs a counter to show it on every living rank. */
bool schedule_is_stalled(const struct schedule *schedule);
bool schedule_counters_show_stall(const struct schedule *schedule);
