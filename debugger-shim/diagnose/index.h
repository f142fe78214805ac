/* Finds the rows that different ranks keep about one context. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

/* A context's members: one object for all the ranks that have it. */
struct group {
    uint64_t id;
    rankset *sides[2]; /* the second is empty except in an intercommunicator */
    bool all_recorded; /* every member that is not gone has a record of it that can be trusted */
    bool some_gone;
};

/* What one rank's record says about a context. */
enum standing {
    STANDING_KNOWN,
    STANDING_UNTOUCHED, /* the rank has not used it yet: no steps, no messages */
    STANDING_GONE,
    STANDING_UNKNOWN,
};

struct job_index;

struct job_index *job_index_new(const struct snapshot *snapshot);
void job_index_free(struct job_index *index);
DEFINE_SCOPED(job_index)

/* The rank's own row for the context, or NULL. */
const struct record_context *index_context(const struct job_index *index, int rank, uint64_t id);
const struct record_channel *index_channel(const struct job_index *index, int rank, uint64_t id, int peer);
const struct record_step *index_step(const struct job_index *index, int rank, uint64_t id, uint64_t number);

/* `context` is some other rank's row. */
enum standing index_standing(const struct job_index *index, int rank, const struct record_context *context);

/* `context` is the rank's own row. */
const struct group *index_group(struct job_index *index, int rank, const struct record_context *context);

/* The side whose members are the rank's peers. */
int group_peer_side(const struct group *group, int rank);

#define FOR_EACH_MEMBER(rank, group) \
    for (int rank##_side = 0; rank##_side < 2; rank##_side++) \
        FOR_EACH_RANK (rank, (group)->sides[rank##_side])
