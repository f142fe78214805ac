/* The other jobs that a script runs beside the watched one. They are not watched, which is said once. */
#pragma once

#include "cluster/live_job.h"

struct company {
    pid_t starter; /* 0 under `mpiwhy watch`, whose job has no company */
    bool is_told;
    gint64 checked_us;
};

bool company_is_present(const struct company *company);

/* Takes the result of opening the starter's job, and returns whether it shows several. */
bool company_note(struct company *company, const struct job *job, const GError *failure);

/* For every pulse: a survey stays with its job, so it does not show that the script has started another. */
void company_check(struct company *company);
