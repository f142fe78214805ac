/* Nothing here takes a lock, so a signal handler or a fork may interrupt it at any point. */
#include "mpir/recorder/timing.h"

#include <sys/resource.h>

/* Rare spans have a ring of their own, so that a job whose steps are all long does not push them out. */
enum { CELLS = 3072, RARE_SPANS = 16, ROUTINE_SPANS = 8, TIMES_TO_BE_ROUTINE = 4 };

/* Asking for the CPU time is a system call. */
enum { USAGE_PERIOD_NS = 16000000 };

mpiwhy_site timing_sites[TIMED_SITES];
uint16_t timing_chains[SITE_CHAINS];
static mpiwhy_cell cells[CELLS];
static mpiwhy_span spans[RARE_SPANS + ROUTINE_SPANS];
static uint32_t rare_spans, routine_spans;
static struct thread_state *latest_thread;
static uint64_t loops_updated_at;

mpiwhy_timing_t timing_state = {
    .site_count = 1,
    .cell_count = 1,
    .span_slots = RARE_SPANS + ROUTINE_SPANS,
    .sites = timing_sites,
    .cells = cells,
    .spans = spans,
    .places = loop_places,
};

#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
#define REPLACE(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* Returns the next free index, or 0 when all are taken. */
static uint16_t claim(uint32_t *count, uint32_t limit) // NOLINT(readability-non-const-parameter): REPLACE
{
    for (uint32_t taken = LOAD(count); taken < limit;)
        if (REPLACE(count, &taken, taken + 1))
            return taken;
    return 0;
}

/* Threads that race may add a site or a cell twice. Readers sum those up. */
unsigned timing_find_site(const char *call, uint64_t address)
{
    uint16_t *chain = &timing_chains[address % SITE_CHAINS];
    for (uint16_t known = LOAD(chain); known; known = timing_sites[known].next_in_chain)
        if (timing_sites[known].address == address && timing_sites[known].call == call)
            return known;
    uint16_t added = claim(&timing_state.site_count, TIMED_SITES);
    if (added) {
        mpiwhy_site *site = &timing_sites[added];
        *site = (mpiwhy_site){ .address = address, .call = call, .next_in_chain = LOAD(chain) };
        while (!REPLACE(chain, &site->next_in_chain, added))
            continue;
    }
    return added;
}

static mpiwhy_cell *find_cell(uint16_t site, uint16_t flags, uint16_t bucket)
{
    uint16_t *first = &timing_sites[site].first_cell;
    for (uint16_t known = LOAD(first); known; known = cells[known].next)
        if (cells[known].flags == flags && cells[known].bucket == bucket)
            return &cells[known];
    uint16_t added = claim(&timing_state.cell_count, CELLS);
    if (!added)
        return NULL;
    cells[added] = (mpiwhy_cell){ .site = site, .flags = flags, .bucket = bucket, .next = LOAD(first) };
    while (!REPLACE(first, &cells[added].next, added))
        continue;
    return &cells[added];
}

/* Returns whether the duration is a rare one. A histogram that lacks a cell would make every long span seem
 * rare, so it is then marked as unusable. */
static bool count_duration(uint16_t site, uint16_t flags, uint64_t length)
{
    unsigned bucket = record_bucket(length);
    if (bucket == 0) {
        ADD(&timing_sites[site].short_ns[flags], length);
        return false;
    }
    mpiwhy_cell *cell = find_cell(site, flags, bucket);
    if (!cell) {
        ADD(&timing_sites[site].long_count[flags], UINT32_MAX);
        return false;
    }
    ADD(&timing_sites[site].long_count[flags], 1);
    ADD(&cell->total_ns, length);
    return ADD(&cell->count, 1) + 1 < TIMES_TO_BE_ROUTINE;
}

static mpiwhy_span *keep_span(mpiwhy_span span, bool rare)
{
    uint32_t number = ADD(rare ? &rare_spans : &routine_spans, 1);
    mpiwhy_span *slot = rare ? &spans[number % RARE_SPANS] : &spans[RARE_SPANS + number % ROUTINE_SPANS];
    uint64_t ended = span.ended;
    span.ended = 0;
    span.flags |= rare ? SPAN_RARE : number >= ROUTINE_SPANS ? SPAN_DISPLACED_ONE : 0;
    STORE(&slot->ended, 0);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *slot = span;
    STORE(&slot->ended, ended);
    STORE(&timing_state.latest_span_end, ended);
    return slot;
}

/* Updates the thread's CPU time, and returns whether it has slept since the last update. */
static bool note_usage(struct thread_state *thread, uint64_t now)
{
    struct rusage usage;
    if (now - thread->usage_time < USAGE_PERIOD_NS || getrusage(RUSAGE_THREAD, &usage) != 0)
        return false;
    bool slept = usage.ru_nvcsw != thread->sleeps;
    thread->usage_time = now;
    thread->sleeps = usage.ru_nvcsw;
    thread->mark_cpu = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * UINT64_C(1000000000) +
                       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * UINT64_C(1000);
    return slept;
}

/* A run of failed polls may end between two ticks, so its span grows at each. */
static void follow_polls(struct thread_state *thread, uint64_t now)
{
    const mpiwhy_thread_row *row = &thread->row;
    if (row->failed_polls == 0 || now < row->first_poll_time + RECORD_LONG_SPAN_NS)
        return;
    mpiwhy_span *span = thread->polls;
    if (!span || !(span->flags & SPAN_POLLS) || span->tid != row->tid || span->began != row->first_poll_time)
        span = thread->polls = keep_span((mpiwhy_span){ .began = row->first_poll_time,
                                                        .cpu_began = thread->mark_cpu,
                                                        .trail = thread->trail,
                                                        .tid = row->tid,
                                                        .flags = SPAN_IN_CALL | SPAN_POLLS },
                                         false);
    span->cpu_ended = thread->mark_cpu;
    STORE(&span->ended, now);
    STORE(&timing_state.latest_span_end, now);
}

/* The mark moves last, so that a reader always finds a long span, either open or in a ring. */
static void end_span(struct thread_state *thread, uint16_t flags, uint16_t next_site)
{
    uint64_t now = clock_read();
    if (now == thread->mark)
        return;
    mpiwhy_span span = { .began = thread->mark,
                         .ended = now,
                         .cpu_began = thread->mark_cpu,
                         .trail = thread->trail,
                         .tid = thread->row.tid,
                         .flags = flags,
                         .next_site = next_site };
    /* While another thread makes the calls, the rank is not away from MPI. */
    uint64_t latest_mark = LOAD(&timing_state.latest_mark);
    if (!(flags & SPAN_IN_CALL) && latest_mark > span.began)
        span.began = latest_mark;
    span.flags |= note_usage(thread, now) ? SPAN_SLEPT : 0;
    span.flags |= next_site && timing_sites[next_site].count == 0 ? SPAN_NEW_PATH : 0;
    span.cpu_ended = thread->mark_cpu;
    uint16_t site = thread->trail % TIMED_SITES;
    if (now > span.began && thread->mark) {
        bool rare = site && count_duration(site, flags, now - span.began);
        if (now - span.began >= RECORD_LONG_SPAN_NS && recorder_state.row.phase == PHASE_ACTIVE)
            keep_span(span, rare);
    }
    follow_polls(thread, now);
    if (now - loops_updated_at >= RECORD_LOOP_PERIOD_NS) {
        loops_updated_at = now;
        loops_update_times(thread->mark);
    }
    struct thread_state *previous = LOAD(&latest_thread);
    if (previous != thread) {
        STORE(&timing_state.shared, previous != NULL);
        STORE(&latest_thread, thread);
    }
    STORE(&thread->mark, now);
    STORE(&thread->row.entry_time, now); /* cached calls within this tick leave it as it is */
    if (now > latest_mark)
        STORE(&timing_state.latest_mark, now);
}

void timing_end_compute(struct thread_state *thread, unsigned next_site)
{
    end_span(thread, 0, next_site);
}

void timing_end_call(struct thread_state *thread)
{
    end_span(thread, SPAN_IN_CALL, 0);
}
