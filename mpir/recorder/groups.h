/* Converts MPI's groups into runs of world ranks. These functions call MPI, so do not use them within an
 * update. */
#pragma once

#include "mpir/recorder/abi.h"
#include "mqd/record.h"

/* The members of a context. A zeroed struct is an empty group. */
struct members {
    struct record_run *runs; /* the local group, then the remote one */
    uint32_t run_count;
    int32_t size;
    int32_t remote_size;
    int32_t local_rank;
    uint64_t hash; /* the same from both sides of an intercommunicator */
    bool has_other_world; /* some members belong to another world */
    bool unknown;
};

/* World ranks are taken from MPI_COMM_WORLD, or else from an open session. These track which exist. */
void groups_world_started(void);
void groups_world_ended(void);
void groups_session_started(word session);
void groups_session_ended(word session);
bool groups_have_world(void);
bool groups_have_session(void);

struct members members_of_comm(word comm);
struct members members_of_groups(word local, word remote); /* `remote` may be abi.group_null */
struct members members_of_run(struct record_run run, int32_t local_rank);

/* Returns the ranks that a group's members have in a window, or NULL. The caller frees them. */
int *groups_ranks_in_window(word group, word win, int *count_ret);
