/* The starter's side of the scout: `mpiwhy scout`, which finds, holds and releases the ranks of other nodes,
 * and reads which rank MPI gives each process. */
#pragma once

#include "mpir/launchers/numbering.h"
#include "mpir/starter/tool_daemon.h"

struct scout {
    pid_t pid; /* 0 while there is none */
    pid_t leaving; /* a dismissed one that has not been reaped, or 0 */
    pid_t leader; /* of the job that it was sent to */
    int channel; /* readable when its report is in */
    int slate;
    bool is_out; /* a report is due */
    bool owes_release; /* ranks may have been held since the last report */
    bool has_failed;
};

/* A rank that is held in MPI_Abort. */
struct aborter {
    const char *host; /* NULL when there is none */
    pid_t pid;
    int error_code;
};

struct scout_report {
    struct job *job; /* with only its ranks and size_known; NULL when no rank was found */
    char *why_empty;
    GByteArray *is_expected; /* for each rank: whether it has yet to come to a gate on another node */
    GArray *mpi_ranks; /* for each rank, a struct mpi_rank */
    struct aborter aborter;
};

/* Asks for a report on the job of `leader`. `gate_name` is NULL to hold no rank. Fails with a warning. */
bool scout_send(struct scout *scout, pid_t leader, const char *gate_name, const struct daemon *daemon);

/* Never waits. NULL while the scout is still out, or if it has failed. */
struct scout_report *scout_receive(struct scout *scout);
void scout_report_free(struct scout_report *report);
DEFINE_SCOPED(scout_report)

void scout_release_ranks(struct scout *scout);

/* The gates of other nodes open, and their daemons end. */
void scout_dismiss(struct scout *scout);
