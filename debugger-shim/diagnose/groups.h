/* A context's members: one object for all the ranks that have it. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

struct group {
    rankset *sides[2]; /* the second is empty except in an intercommunicator */
    bool is_known; /* else both are empty: the ranks that list the members were not read */
    bool all_recorded; /* every member that is not gone has a record of it that can be trusted */
    bool some_gone;
    GArray *by_position; /* of int; NULL when each member has a short list of its own */
    int first_size; /* of the first side */
};

struct groups;

struct groups *groups_new(const struct snapshot *snapshot);
void groups_free(struct groups *groups);

/* `context` is the rank's own row. The caller fills in the standing of a new group's members. */
struct group *groups_find(struct groups *groups, int rank, const struct record_context *context,
                          bool *is_new_ret);

/* The member at a position of a rank's own row, or RECORD_NONE. */
int group_member_at(const struct group *group, const struct snapshot *snapshot, int rank,
                    const struct record_context *context, int position);

/* The side whose members are the rank's peers. */
int group_peer_side(const struct group *group, int rank);

/* Piles up the ranks of runs. The set must then be settled. */
void group_append_runs(rankset *set, const struct record_run *runs, size_t count);

#define FOR_EACH_MEMBER(rank, group) \
    for (int rank##_side = 0; rank##_side < 2; rank##_side++) \
        FOR_EACH_RANK (rank, (group)->sides[rank##_side])
