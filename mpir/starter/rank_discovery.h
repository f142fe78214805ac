/* Decides when to look for the job's ranks, and whether that takes the scout. Tells the roster what it finds.
 */
#pragma once

#include "mpir/starter/announce.h"
#include "mpir/starter/proxy_client.h"

struct lookout {
    struct roster *roster;
    struct daemon *daemon;
    struct scout scout;
    bool is_debugged;
    guint census; /* of the processes under the leader, when they were last found to hold no news; or 0 */
    gint64 next_look_us;
    gint64 spread_us; /* when the job was first seen to reach other nodes; or 0 */
    gint64 first_rank_us; /* when the scout first found a rank; or 0 */
    gint64 unread_us; /* since when a job on this machine has had processes whose MPI rank is unread; or 0 */
    bool has_asked_ranks; /* the scout has reported on them */
    bool has_found_all; /* the scout's last report lacked no rank */
    char *why_empty; /* the reason if it had none at all, else NULL */
    bool has_warned;
};

void lookout_init(struct lookout *lookout, struct roster *roster, struct daemon *daemon);

/* Forgets a job that has ended, as the roster does. */
void lookout_restart(struct lookout *lookout);

/* Looks, or sends the scout, if that is due or `at_once`. Returns the milliseconds to the next look. */
int lookout_update(struct lookout *lookout, bool at_once);

/* Takes in the scout's report. False if none has come. */
bool lookout_hear(struct lookout *lookout, struct aborter *ret_aborter);
