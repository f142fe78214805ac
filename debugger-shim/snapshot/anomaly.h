/* A stretch of time that was far longer than usual, with its provenance. It holds its own places, so it
 * outlasts the look that found it. Strings are interned. */
#pragma once

#include "common/rankset.h"
#include "snapshot/stack.h"

#include <sys/types.h>

enum { MAX_ANOMALIES = 64, MAX_ANOMALY_FRAMES = 64 }; /* that are kept */

enum anomaly_kind {
    ANOMALY_SLOW_COMPUTE, /* the rank was slow in its own code, after the call `at` */
    ANOMALY_LATE_RANK, /* others waited for it in `at`, and the durations are theirs */
    ANOMALY_SLOW_CALL, /* `at` was slow, and no rank was seen to be late */
};

struct anomaly_call {
    const char *call; /* NULL when unknown */
    struct location location;
};

struct anomaly {
    enum anomaly_kind kind;
    int rank;
    pid_t pid;
    const char *host; /* NULL when unknown */
    struct anomaly_call at;
    struct anomaly_call next; /* what ended a gap */
    uint64_t time; /* when it began, on the clock of a snapshot's `time` */
    uint64_t seen_ns;
    uint64_t usual_ns;
    uint64_t samples; /* that the usual duration comes from */
    uint64_t cpu_ns;
    uint64_t repeats; /* like ones that followed, and were not reported again */
    bool ongoing; /* it had not ended when last seen */
    bool maybe_suspended; /* the rank was off the CPU, and no look saw why */

    /* These may be NULL. */
    rankset *waiting;
    rankset *also_late;
    GArray *earlier; /* of struct anomaly_call: the rank's calls just before, oldest first */
    GArray *stack; /* of struct location, innermost first */
};

/* An array that clears its anomalies. */
GArray *anomaly_list_new(void);

/* Adds a copy, which shares the anomaly's lists. */
struct anomaly *anomaly_list_add(GArray *list, const struct anomaly *anomaly);

void anomaly_clear(void *anomaly);

/* Whether it is one of a job of that size. */
bool anomaly_is_valid(const struct anomaly *anomaly, int job_size);
bool anomaly_list_is_valid(const GArray *list, int job_size);

/* NULL when unknown. */
const struct location *anomaly_call_location(const struct anomaly_call *call);

/* Whether the two are made from one line. */
bool anomaly_calls_equal(const struct anomaly_call *some, const struct anomaly_call *other);

struct snapshot;

/* How long before the look it began. */
uint64_t anomaly_age(const struct snapshot *snapshot, const struct anomaly *anomaly);
