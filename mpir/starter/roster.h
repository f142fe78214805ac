/* Follows a job's ranks, and announces each world to debuggers once all of its ranks are there. */
#pragma once

#include "mpir/launchers/job.h"
#include "mpir/starter/gate.h"

struct roster {
    struct gate *gate;
    pid_t leader; /* the process with which the announced job ends; 0 without one */
    int job_end; /* readable once it has ended; -1 without one */
    GHashTable *announced; /* pids */
    guint newcomers; /* how many ranks the last look found unannounced */
    guint last_size;
    guint census; /* of the processes under the leader, when they were last found to hold no news; or 0 */
    gint64 news_us;
    gint64 next_look_us;
};

void roster_init(struct roster *roster, struct gate *gate);

/* Empties the tables and looks for another job, such as a script's next. */
void roster_restart(struct roster *roster);

/* Announces a job as it is, and follows it from then on. */
bool roster_adopt(struct roster *roster, const struct job *job, GError **error);

/* Looks at the job of this process, if that is due or `at_once`. Returns the milliseconds to the next look.
 */
int roster_update(struct roster *roster, bool at_once);

/* Whether some ranks wait for the rest of their world. */
static inline bool roster_is_incomplete(const struct roster *roster)
{
    return roster->newcomers > 0;
}
