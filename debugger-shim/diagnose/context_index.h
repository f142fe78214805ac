/* Finds the rows that different ranks keep about one context. */
#pragma once

#include "diagnose/groups.h"

/* What one rank's record says about a context. */
enum standing {
    STANDING_KNOWN,
    STANDING_UNTOUCHED, /* the rank has not used it yet: no steps, no messages */
    STANDING_GONE, /* it has exited, and left no record */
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

/* The communicator as the DLL lists it, with or without a recorder. NULL for none. */
const struct queue_comm *index_listed_comm(const struct job_index *index, int rank, uint64_t id);

/* `context` is some other rank's row. */
enum standing index_standing(const struct job_index *index, int rank, const struct record_context *context);

/* `context` is the rank's own row. */
const struct group *index_group(struct job_index *index, int rank, const struct record_context *context);
