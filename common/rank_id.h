/* The identity of a rank: its position in the job, and the process that runs it. The process table, snapshots
 * and the collector's cache all embed this one type. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a rank's process was found. Snapshots save these names in lower case, and `ranks --json` calls them
 * "here", "absent" (both kinds of gone) and "unseen". */
enum rank_presence {
    RANK_PRESENT, /* in a process table, it runs on this machine; in a snapshot, it was read */
    RANK_GONE, /* it has exited. Only a snapshot can know this */
    RANK_GONE_OR_LATE, /* it has no process: it has exited, or has not started yet */
    RANK_UNREAD, /* its node has not replied, or its process may not be inspected */
    RANK_ELSEWHERE, /* only in a process table: another node has reported it, so its pid is not local */
};

struct rank_id {
    int world; /* 0 for the world that the launcher started; spawned worlds count from 1 */
    int world_rank;
    int parent; /* the process table's index of the rank that spawned its world; -1 if none or unknown */
    pid_t pid; /* 0 if no process was found. Under a wrapper script, this is the process that loaded MPI */
    const char *host; /* interned; NULL if unknown */
    const char *executable; /* interned and absolute; NULL if unknown */
    bool has_mpi; /* false until the process has loaded an MPI library */
};

/* Moves a rank to another's position in the job. Its process stays the same. */
static inline void rank_id_set_position(struct rank_id *id, const struct rank_id *from)
{
    id->world = from->world;
    id->world_rank = from->world_rank;
    id->parent = from->parent;
}
