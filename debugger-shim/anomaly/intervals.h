/* The long spans of one look, on one clock, with what their ranks did meanwhile. */
#pragma once

#include "snapshot/snapshot.h"

/* Nothing shorter is an anomaly. */
#define ANOMALY_FLOOR_NS (500 * MILLISECONDS)

/* One duration is far beyond another when it is this many times as long. */
enum { ANOMALY_MARGIN = 4 };

enum rarity {
    RARITY_USUAL,
    RARITY_UNKNOWN, /* its site has too little history */
    RARITY_RECURRING, /* rare, but it has happened before */
    RARITY_OUTLIER,
};

struct interval {
    const struct record_span *row;
    int rank;
    int64_t began; /* on the snapshot's clock */
    uint64_t length;
    uint64_t cpu_ns;
    uint64_t own_ns; /* without the time that the thread waited for a CPU */
    bool is_new; /* no earlier look has dealt with it */
    bool suspended;
    bool ran; /* or wanted to */
    bool was_seen_open; /* a look fell within it */

    enum rarity rarity;
    uint64_t usual_ns;
    uint64_t samples;
};

static inline bool interval_is_open(const struct interval *interval)
{
    return interval->row->ended == 0;
}

static inline bool interval_is_compute(const struct interval *interval)
{
    return !(interval->row->flags & SPAN_IN_CALL);
}

static inline int64_t interval_end(const struct interval *interval)
{
    return interval->began + (int64_t)interval->length;
}

/* What the looks so far have shown of each rank. */
struct interval_tracker;

struct interval_tracker *interval_tracker_new(void);
void interval_tracker_free(struct interval_tracker *tracker);

/* Any other look cannot tell who waited for whom, and gives no spans. */
bool most_ranks_have_timing(const struct snapshot *snapshot);

/* Notes the look, and gives an array of its struct interval, by their ends. */
GArray *interval_tracker_update(struct interval_tracker *tracker, const struct snapshot *snapshot);

/* False after a look that came late. The job may just have been resumed along with us. */
bool interval_tracker_is_on_time(const struct interval_tracker *tracker);

/* The span will not be new in later looks, though it is open. */
void interval_tracker_mark_handled(struct interval_tracker *tracker, const struct interval *interval);

/* Keeps a thread's stack, if the look has it, in the place of the rank's last. */
void interval_tracker_store_stack(struct interval_tracker *tracker, const struct snapshot *snapshot, int rank,
                                  pid_t tid);

/* A new reference to the rank's stack, if that was caught between the two times. Else NULL. */
GArray *interval_tracker_find_stack(const struct interval_tracker *tracker, const struct snapshot *snapshot,
                                    int rank, int64_t began, int64_t ended);

bool rank_has_timing(const struct rank *rank);
