/* Decides when to look for the job's ranks, and whether that takes the scout. Tells the roster what it finds.
 */
#pragma once

#include "mpir/starter/announce.h"
#include "mpir/starter/proxy_client.h"

struct rank_discovery {
    struct announcer *announcer;
    struct tool_daemon *daemon;
    struct proxy_client proxy;
    bool is_debugged;
    guint tree_hash; /* of the processes under the leader, when they were last found to hold no news; or 0 */
    gint64 next_search_us;
    gint64 multinode_since_us; /* when the job was first seen to reach other nodes; or 0 */
    gint64 first_rank_us; /* when the scout first found a rank; or 0 */
    gint64 unordered_since_us; /* since when a job on this machine has had processes whose MPI rank is unread;
                                  or 0 */
    bool has_proxy_order; /* the scout has reported on them */
    bool has_found_all; /* the scout's last report lacked no rank */
    char *no_ranks_reason; /* the reason if it had none at all, else NULL */
    bool has_warned;
};

void rank_discovery_init(struct rank_discovery *discovery, struct announcer *announcer,
                         struct tool_daemon *daemon);

/* Forgets a job that has ended, as the roster does. */
void rank_discovery_restart(struct rank_discovery *discovery);

/* Looks, or sends the scout, if that is due or `at_once`. Returns the milliseconds to the next look. */
int rank_discovery_update(struct rank_discovery *discovery, bool at_once);

/* Takes in the scout's report. False if none has come. */
bool rank_discovery_receive(struct rank_discovery *discovery, struct aborting_rank *ret_aborting);
