/* The other jobs that a script runs beside the watched one. They are not watched, which is said once. */
#pragma once

#include "cluster/live_job.h"

struct sibling_jobs {
    pid_t starter; /* 0 under `mpiwhy watch`, whose job has no company */
    bool is_told;
    gint64 checked_us;
};

bool sibling_jobs_exist(const struct sibling_jobs *siblings);

/* Takes the result of opening the starter's job, and returns whether it shows several. */
bool sibling_jobs_note(struct sibling_jobs *siblings, const struct job *job, const GError *failure);

/* For every pulse: a survey stays with its job, so it does not show that the script has started another. */
void sibling_jobs_check(struct sibling_jobs *siblings);
