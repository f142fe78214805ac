/* An interval is the time that a thread spends in one MPI call, or computing between two calls. The recorder
 * lists the long ones as struct record_span. This puts them on one clock, and works out how much of each the
 * thread really ran. */
#pragma once

#include "snapshot/snapshot.h"

/* Nothing shorter is an anomaly. */
#define ANOMALY_FLOOR_NS (500 * MILLISECONDS)

/* A duration is far longer than another if it is this many times as long. */
enum { ANOMALY_MARGIN = 4 };

enum rarity {
    RARITY_USUAL,
    RARITY_UNKNOWN, /* its call site has too few samples */
    RARITY_RECURRING, /* rare, but it has happened before */
    RARITY_OUTLIER,
};

struct interval {
    const struct record_span *row;
    int rank;
    int64_t began; /* on the snapshot's clock */
    uint64_t length;
    uint64_t cpu_ns;
    uint64_t own_ns; /* its length without the time that the thread was kept from running */
    bool is_new; /* no incident or earlier snapshot has dealt with it */
    bool suspended; /* the rank was seen stopped during it */
    bool ran; /* the thread ran, or was ready to */
    bool was_seen_open; /* a progress check fell within it */

    enum rarity rarity; /* outliers_classify() sets this and the next two */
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

/* Remembers what earlier snapshots have shown of each rank. Its owner frees `ranks`. */
struct interval_tracker {
    GArray *ranks;
    uint64_t time, period; /* of the latest progress check, and since the one before */
    bool is_on_time; /* false after a late check, since the job may have been suspended along with us */
};

void interval_tracker_init(struct interval_tracker *tracker);

/* Only a progress check of most ranks can show who waited for whom. Other snapshots give no intervals. */
bool most_ranks_have_timing(const struct snapshot *snapshot);

/* Returns an array of the snapshot's struct interval, sorted by their ends. */
GArray *interval_tracker_update(struct interval_tracker *tracker, const struct snapshot *snapshot);

/* Keeps an open interval from counting as new in later snapshots. */
void interval_tracker_mark_handled(struct interval_tracker *tracker, const struct interval *interval);

/* Stores a thread's stack, if the snapshot has it. Each rank has room for one. */
void interval_tracker_store_stack(struct interval_tracker *tracker, const struct snapshot *snapshot, int rank,
                                  pid_t tid);

/* Returns a new reference to the rank's stack if that was taken between the two times, or else NULL. */
GArray *interval_tracker_find_stack(const struct interval_tracker *tracker, const struct snapshot *snapshot,
                                    int rank, int64_t began, int64_t ended);
