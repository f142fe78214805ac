/* Notes how regularly each place calls MPI. From that the DLL can tell when a rank stays in one loop for far
 * longer than it used to: a place that it used to come back to is overdue.
 *
 * A place is a call site, or the call path of a collective. Calls are counted by the thread's serial. Times
 * are brought up to date only now and then, so that a call reads no clock for this. */
#pragma once

#include "mpir/recorder/state.h"

/* The sites come first, by their numbers in timing.h, and then the paths. */
enum { LOOP_SITES = 1 << RECORD_TRAIL_BITS, LOOP_PLACES = 2 * LOOP_SITES };

extern HIDDEN mpiwhy_place loop_places[LOOP_PLACES];

static inline void loops_count(const struct thread_state *thread, uint64_t place_number)
{
    mpiwhy_place *place = &loop_places[place_number];
    uint64_t gap = thread->row.serial - place->last;
    place->last = thread->row.serial;
    if (UNLIKELY(gap > place->longest_gap))
        place->longest_gap = gap;
}

/* Counts the thread's next call for this path instead of its site. 0 is an unknown path. */
static inline void loops_set_path(struct thread_state *thread, uint32_t number, uint16_t id)
{
    thread->next_path = number;
    thread->next_path_id = id;
}

/* Counts a call that is not a cached one. A site's first call never is. */
void loops_enter(struct thread_state *thread, unsigned site);

/* Dates the calls since the previous update. `time` is that of the latest. */
void loops_update_times(uint64_t time);
