/* Keeps statistics for each call site, for the anomaly detector. A span is the time in a call, or the time
 * from that call to the next. Each site has a histogram of both kinds, and the latest long spans are listed.
 *
 * The clock moves in ticks of some milliseconds. Between two ticks a call is only counted, and all of a
 * tick's time goes to the span in which it falls. Over many calls that gives the right mean. */
#pragma once

#include "mpir/recorder/loops.h"

enum { SITE_CHAINS = 4096, TIMED_SITES = 1 << RECORD_TRAIL_BITS };

/* Site 0 stands for all the sites for which there was no room. */
extern HIDDEN mpiwhy_site timing_sites[TIMED_SITES];
extern HIDDEN uint16_t timing_chains[SITE_CHAINS];

COLD unsigned timing_find_site(const char *call, uint64_t address);

static inline unsigned timing_site_of(const char *call, uint64_t address)
{
    unsigned site = __atomic_load_n(&timing_chains[address % SITE_CHAINS], __ATOMIC_ACQUIRE);
    bool is_it = timing_sites[site].address == address && timing_sites[site].call == call;
    return is_it ? site : timing_find_site(call, address);
}

/* These end the thread's span and move its mark, if the clock has ticked. */
COLD void timing_end_compute(struct thread_state *thread, unsigned next_site);
COLD void timing_end_call(struct thread_state *thread);

/* Counts a call. `count` is the site's counter, which a cached call has at hand. */
static inline void timing_count(struct thread_state *thread, uint64_t site, uint64_t *count)
{
    ++*count; /* threads may lose some of each other's counts, which a mean can bear */
    thread->trail = thread->trail << RECORD_TRAIL_BITS | site;
}

/* Call it for a thread's outermost call, before `row.call` changes. It sets the thread's mark to the time. */
static inline void timing_enter(struct thread_state *thread, unsigned site)
{
    if (!clock_is_still(thread->mark))
        timing_end_compute(thread, site);
    timing_count(thread, site, &timing_sites[site].count);
    loops_enter(thread, site);
}
