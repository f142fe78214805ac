/* Turns MPI's groups into runs of world ranks. These call MPI, so never within an update. */
#pragma once

#include "mpir/recorder/abi.h"
#include "mqd/record.h"

/* All zeroes is an empty one. */
struct members {
    struct record_run *runs; /* the local group, then the remote one */
    uint32_t run_count;
    int32_t size;
    int32_t remote_size;
    int32_t local_rank;
    uint64_t hash; /* the same from both sides of an intercommunicator */
    bool has_other_world; /* members of another world */
    bool unknown;
};

/* Where the world's group comes from: MPI_COMM_WORLD, else an open session. */
void groups_world_started(void);
void groups_world_ended(void);
void groups_session_started(word session);
void groups_session_ended(word session);
bool groups_have_world(void);
bool groups_have_session(void);

struct members members_of_comm(word comm);
struct members members_of_groups(word local, word remote); /* `remote` may be abi.group_null */
struct members members_of_run(struct record_run run, int32_t local_rank);

/* The ranks that a group's members have in a window. The caller frees them. NULL on failure. */
int *groups_ranks_in_window(word group, word win, int *count_ret);
