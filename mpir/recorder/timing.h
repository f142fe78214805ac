/* Statistics for each call site, of the time in the call and the time from it to the next, and the latest
 * long spans of either kind.
 *
 * The clock moves in ticks of some milliseconds. Between two ticks a call is only counted, and all the time
 * of a tick goes to the span that it falls in, which over many calls gives the right mean.
 */
#pragma once

#include "mpir/recorder/state.h"

enum { SITE_CHAINS = 4096, TIMED_SITES = 1 << RECORD_TRAIL_BITS };

/* Site 0 stands for all those that found no room. */
extern HIDDEN mpiwhy_site timing_sites[TIMED_SITES];
extern HIDDEN uint16_t timing_chains[SITE_CHAINS];

COLD unsigned timing_find_site(const char *call, uint64_t address);

static inline unsigned timing_site_of(const char *call, uint64_t address)
{
    unsigned site = __atomic_load_n(&timing_chains[address % SITE_CHAINS], __ATOMIC_ACQUIRE);
    bool is_it = timing_sites[site].address == address && timing_sites[site].call == call;
    return is_it ? site : timing_find_site(call, address);
}

/* These end the thread's span if the clock has moved, which moves its mark. */
COLD void timing_end_compute(struct thread_state *thread, unsigned next_site);
COLD void timing_end_call(struct thread_state *thread);

/* `count` is the site's, for a caller that has it at hand. */
static inline void timing_count(struct thread_state *thread, uint64_t site, uint64_t *count)
{
    ++*count; /* threads may lose each other's counts, which a mean can bear */
    thread->trail = thread->trail << RECORD_TRAIL_BITS | site;
}

/* For a thread's outermost call, before `row.call` changes. Afterwards the thread's mark is the time. */
static inline void timing_enter(struct thread_state *thread, unsigned site)
{
    if (!clock_is_still(thread->mark))
        timing_end_compute(thread, site);
    timing_count(thread, site, &timing_sites[site].count);
}
