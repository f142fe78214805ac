/* The long spans of one look, on one clock, with what their ranks did meanwhile. */
#pragma once

#include "snapshot/snapshot.h"

/* Nothing shorter is an anomaly. */
#define ANOMALY_FLOOR_NS (500 * MILLISECONDS)

/* One duration is far beyond another when it is this many times as long. */
enum { ANOMALY_MARGIN = 4 };

enum standing {
    STANDING_USUAL,
    STANDING_UNKNOWN, /* its site has too little history */
    STANDING_HABIT, /* rare, but it has happened before */
    STANDING_OUTLIER,
};

struct span {
    const struct record_span *row;
    int rank;
    int64_t began; /* on the snapshot's clock */
    uint64_t length;
    uint64_t cpu_ns;
    uint64_t own_ns; /* without the time that the thread waited for a CPU */
    bool is_new; /* no earlier look has dealt with it */
    bool suspended;
    bool ran; /* or wanted to */
    bool sighted; /* a look fell within it */

    enum standing standing;
    uint64_t usual_ns;
    uint64_t samples;
};

static inline bool span_is_open(const struct span *span)
{
    return span->row->ended == 0;
}

static inline bool span_is_gap(const struct span *span)
{
    return !(span->row->flags & SPAN_IN_CALL);
}

static inline int64_t span_end(const struct span *span)
{
    return span->began + (int64_t)span->length;
}

/* What the looks so far have shown of each rank. */
struct sightings;

struct sightings *sightings_new(void);
void sightings_free(struct sightings *sightings);

/* Any other look cannot tell who waited for whom, and gives no spans. */
bool is_pulse_of_most_ranks(const struct snapshot *snapshot);

/* Notes the look, and gives an array of its struct span, by their ends. */
GArray *sightings_add(struct sightings *sightings, const struct snapshot *snapshot);

/* False after a look that came late. The job may just have been resumed along with us. */
bool sightings_are_steady(const struct sightings *sightings);

/* The span will not be new in later looks, though it is open. */
void sightings_settle(struct sightings *sightings, const struct span *span);

/* Keeps a thread's stack, if the look has it, in the place of the rank's last. */
void sightings_catch_stack(struct sightings *sightings, const struct snapshot *snapshot, int rank, pid_t tid);

/* A new reference to the rank's stack, if that was caught between the two times. Else NULL. */
GArray *sightings_stack(const struct sightings *sightings, const struct snapshot *snapshot, int rank,
                        int64_t began, int64_t ended);

bool rank_is_timed(const struct rank *rank);
