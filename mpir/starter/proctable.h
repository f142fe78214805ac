/* Keeps MPIR_proctable in step with the job under this process. */
#pragma once

#include <glib.h>
#include <time.h>

struct proctable {
    int job_end; /* readable once the job in the table has ended; -1 without one */
    gint64 began_us;
    gint64 next_look_us; /* 0 while the table is full */
    guint last_size;
};

/* Empties the table and begins to look for a job: at the start, and again for a script's next job. */
void proctable_begin(struct proctable *table);

/* Looks for the ranks if a look is due. Returns the time until the next, or NULL when none is needed. */
const struct timespec *proctable_update(struct proctable *table, struct timespec *ret);
