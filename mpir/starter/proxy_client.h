/* The starter's side of the scout: `mpiwhy scout`, which finds, holds and releases the ranks of other nodes,
 * and reads which rank MPI gives each process. */
#pragma once

#include "mpir/launchers/rank_order.h"
#include "mpir/starter/tool_daemon.h"

struct proxy_client {
    pid_t pid; /* 0 while there is none */
    pid_t exiting_pid; /* a dismissed one that has not been reaped, or 0 */
    pid_t leader; /* of the job that it was sent to */
    int channel; /* readable when its report is in */
    int shared_file;
    bool awaits_reply; /* a report is due */
    bool needs_release; /* ranks may have been held since the last report */
    bool has_failed;
};

/* A rank that is held in MPI_Abort. */
struct aborting_rank {
    const char *host; /* NULL when there is none */
    pid_t pid;
    int error_code;
};

struct proxy_reply {
    struct job *job; /* with only its ranks and size_known; NULL when no rank was found */
    char *no_ranks_reason;
    GByteArray *is_expected; /* for each rank: whether it has yet to come to a gate on another node */
    GArray *mpi_ranks; /* for each rank, a struct mpi_rank */
    struct aborting_rank aborting;
};

/* Asks for a report on the job of `leader`. `hold_name` is NULL to hold no rank. Fails with a warning. */
bool proxy_client_send(struct proxy_client *proxy, pid_t leader, const char *hold_name,
                       const struct tool_daemon *daemon);

/* Never waits. NULL while the scout is still out, or if it has failed. */
struct proxy_reply *proxy_client_receive(struct proxy_client *proxy);
void proxy_reply_free(struct proxy_reply *reply);
DEFINE_SCOPED(proxy_reply)

void proxy_client_release_ranks(struct proxy_client *proxy);

/* The gates of other nodes open, and their daemons end. */
void proxy_client_stop(struct proxy_client *proxy);
