/* The starter's side of the MPIR proxy. That child, `mpiwhy mpir-proxy`, finds, holds and releases the ranks
 * on other nodes, and reads which rank MPI gives each process. */
#pragma once

#include "mpir/launchers/task_to_rank.h"
#include "mpir/starter/tool_daemon.h"

struct proxy_client {
    pid_t pid; /* 0 while no proxy runs */
    pid_t exiting_pid; /* an earlier proxy that has not been reaped, or 0 */
    pid_t leader; /* of the job that the proxy serves */
    int channel; /* readable when a reply has arrived */
    int shared_file;
    bool awaits_reply;
    bool needs_release; /* the last reply may have left ranks held */
    bool has_failed;
};

/* A rank that is held in MPI_Abort. */
struct aborting_rank {
    const char *host; /* NULL if there is no such rank */
    pid_t pid;
    int error_code;
};

struct proxy_reply {
    struct job *job; /* has only `ranks`, `size_known`, and the leader as `pid`; NULL if no rank was found */
    const char *no_ranks_reason; /* interned */
    struct aborting_rank aborting;
};

/* Asks for the ranks of the job of `leader`, and starts the proxy if necessary. With a NULL `hold_name`, no
 * rank is held. On failure it warns and returns false. */
bool proxy_client_send(struct proxy_client *proxy, pid_t leader, const char *hold_name,
                       const struct tool_daemon *daemon);

/* Returns false, without waiting, if there is no reply. The caller frees the reply's job. The MPI ranks of
 * its processes are entered in `order`. */
bool proxy_client_receive(struct proxy_client *proxy, struct rank_order *order, struct proxy_reply *ret);

void proxy_client_release_ranks(struct proxy_client *proxy);

/* Ends the proxy, which releases the ranks on other nodes and ends the tool daemons there. */
void proxy_client_stop(struct proxy_client *proxy);
