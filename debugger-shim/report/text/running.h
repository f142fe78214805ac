/* What a report says about a job that makes progress: where its ranks are, which of them stand still, and
 * which have stayed in one loop for far longer than before. These are facts, and a healthy job can show them
 * too, so they are not findings. */
#pragma once

#include "report/text/evidence.h"

#include <jansson.h>

struct running_job {
    rankset *still; /* they stand still, and no finding has them */
    rankset *first_still; /* those of them that the headline names */
    uint64_t still_ns; /* the shortest time of those */
    rankset *looping;
    uint64_t loop_ns, longest_loop_ns; /* the shortest stay now, and the longest before */

    const char *headline;
    const char *help; /* may be NULL */
    GArray *rows; /* of struct evidence; empty if the findings say all that there is to say */
};

/* Returns NULL unless the verdict is `running`. The strings belong to the formatter. */
struct running_job *running_job_new(struct formatter *fmt, const struct diagnosis *diagnosis);
void running_job_free(struct running_job *job);
DEFINE_SCOPED(running_job)

/* Adds the keys "standing_still", "loop" and "help" to a diagnosis, each if it applies. */
void running_job_put_json(const struct running_job *job, json_t *body);
