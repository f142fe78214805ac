/* Builds the snapshot of a job from the calls that each of its ranks would make. Every call waits for all
 * ranks, so the job hangs at the first in which they differ. */
#pragma once

#include "tests/diagnose/fake_job.h"

struct planned_call {
    const char *call; /* a collective, or MPI_Recv for an exchange of messages; interned */
    const struct stack *path;
    uint64_t times;
};

/* `lines` are in app.c, the innermost first, and end with 0. */
struct planned_call plan_call(struct snapshot *job, const char *call, const int *lines);

/* `plans` has a GArray of struct planned_call for each rank. They finalize after those calls, and have
 * forgotten their first `forgotten` collectives. */
void fake_run_to_hang(struct snapshot *job, GArray *const *plans, uint64_t forgotten);
