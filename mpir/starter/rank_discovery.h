/* Decides when to search for the job's ranks, and whether that needs the MPIR proxy. It passes what it finds
 * to the announcer. */
#pragma once

#include "mpir/starter/mpir_events.h"
#include "mpir/starter/proxy_client.h"

/* A time that has not come yet is 0. */
struct rank_discovery {
    struct mpir_events *events;
    struct tool_daemon *daemon;
    struct proxy_client proxy;
    bool is_debugged;
    guint tree_hash; /* of the leader's descendants, when a search last found nothing new; else 0 */
    gint64 next_search_us;
    gint64 multinode_since_us; /* when the job was first seen to have other nodes */
    gint64 first_rank_us; /* when the proxy first found a rank */
    gint64 unordered_since_us; /* since when a one-node job has had processes whose MPI rank is unknown */
    bool has_proxy_order; /* the proxy has replied with their MPI ranks */
    bool has_found_all; /* the proxy's last reply had every rank */
    const char *no_ranks_reason; /* interned; why the last search found no rank, or NULL */
    bool has_warned;
};

void rank_discovery_init(struct rank_discovery *discovery, struct mpir_events *events,
                         struct tool_daemon *daemon);

/* Forgets a job that has ended, and restarts the announcer. */
void rank_discovery_restart(struct rank_discovery *discovery);

/* Starts a search if one is due, or if `at_once`. Returns the milliseconds to the next one. */
int rank_discovery_update(struct rank_discovery *discovery, bool at_once);

/* Handles the proxy's reply. Returns false if none has arrived. */
bool rank_discovery_receive(struct rank_discovery *discovery, struct aborting_rank *ret_aborting);
