/* An interval that was far longer than usual, with what is known of its cause. An anomaly has its own copies
 * of locations, so it can outlive the snapshot in which it was found. Its strings are interned. */
#pragma once

#include "common/rankset.h"
#include "snapshot/stack.h"

#include <sys/types.h>

enum { MAX_ANOMALIES = 64, MAX_ANOMALY_FRAMES = 64 }; /* more are not stored */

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
    struct anomaly_call next; /* the call that ended a compute interval */
    uint64_t time; /* when it began, on the clock of a snapshot's `time` */
    uint64_t seen_ns;
    uint64_t usual_ns;
    uint64_t samples; /* the number that the usual duration is based on */
    uint64_t cpu_ns;
    uint64_t repeats; /* similar intervals that followed, and were not reported again */
    bool ongoing; /* it had not ended when last seen */
    bool maybe_suspended; /* the rank was off the CPU, and no progress check saw why */

    /* These may be NULL. */
    rankset *waiting;
    rankset *also_late;
    GArray *earlier; /* of struct anomaly_call: the rank's calls just before, oldest first */
    GArray *stack; /* of struct location, innermost first */
};

/* Returns an array of struct anomaly that clears its elements. */
GArray *anomaly_list_new(void);

/* Adds a copy, which shares the anomaly's lists. */
struct anomaly *anomaly_list_add(GArray *list, const struct anomaly *anomaly);

void anomaly_clear(void *anomaly);

/* Whether the call is known, and all ranks exist in a job of that size. */
bool anomaly_is_valid(const struct anomaly *anomaly, int job_size);
bool anomaly_list_is_valid(const GArray *list, int job_size);

/* NULL when unknown. */
const struct location *anomaly_call_location(const struct anomaly_call *call);

/* Whether the two are the same function, called from the same line. */
bool anomaly_calls_equal(const struct anomaly_call *some, const struct anomaly_call *other);
