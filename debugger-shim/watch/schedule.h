/* Follows a job's pulses, and decides when its ranks are worth stopping for a look. No input or output.
 *
 * Its clock runs only while both the job and the watcher do. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

enum duty {
    DUTY_NONE,
    DUTY_SAMPLE, /* one look, to see whether the ranks without a counter move */
    DUTY_CHECK_WAITS, /* some ranks have stopped moving; look only if their records suggest a deadlock */
    DUTY_EXAMINE, /* the whole job has been quiet for unusually long */
    DUTY_CONFIRM_STALL, /* the timeout has passed, or counters have come to show that it has */
};

enum yield {
    YIELD_NOTHING,
    YIELD_RIPENING, /* later looks could prove more */
    YIELD_CONCLUSIVE,
    YIELD_HARMLESS, /* the records settled it, without a look */
};

/* One of the watcher's own waiting times, multiplied by MPIWHY_TIME_SCALE. No verdict depends on them. */
uint64_t vigil_scaled(uint64_t nanoseconds);

struct vigil;

struct vigil *vigil_new(uint64_t timeout_ns);
void vigil_free(struct vigil *vigil);
DEFINE_SCOPED(vigil)

/* Takes every pulse and look. `paused` says that the job is held now, or the watcher was since the last one.
 * Returns whether the job has moved. */
bool vigil_feed(struct vigil *vigil, const struct snapshot *snapshot, uint64_t elapsed_ns, bool paused);

/* Whether the latest feed showed one of these ranks to have moved. */
bool vigil_saw_move(const struct vigil *vigil, const rankset *ranks);

/* Those that only another rank can move on, and those that have left MPI. */
rankset *vigil_waiting_ranks(const struct vigil *vigil);

enum duty vigil_duty(const struct vigil *vigil);

/* The time until a duty falls due if nothing moves, or UINT64_MAX. */
uint64_t vigil_time_to_duty(const struct vigil *vigil);

/* These bracket the looks of a duty. */
void vigil_begin(struct vigil *vigil, enum duty duty);
void vigil_end(struct vigil *vigil, enum yield yield);

/* False while the job is paused, and for a moment afterwards: a debugger may only be stepping. */
bool vigil_trusts_looks(const struct vigil *vigil);

/* The time since any progress was seen. */
uint64_t vigil_quiet_ns(const struct vigil *vigil);

/* Unlike a move, this takes more than the first sight of a counter. */
bool vigil_has_seen_progress(const struct vigil *vigil);

/* Some rank has MPI loaded. Otherwise the job can neither progress nor stall. */
bool vigil_uses_mpi(const struct vigil *vigil);

/* Every rank has finalized or exited, so there is no progress left to wait for. */
bool vigil_has_left_mpi(const struct vigil *vigil);

/* No progress was seen for the timeout. The second also needs a counter to show it on every living rank. */
bool vigil_is_stalled(const struct vigil *vigil);
bool vigil_counters_show_stall(const struct vigil *vigil);
