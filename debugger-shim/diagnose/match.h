/* Pairs the unreceived messages with the receives that are posted, as MPI would. */
#pragma once

#include "diagnose/unreceived.h"

enum match {
    MATCH_FOUND,
    MATCH_UNSURE,
    MATCH_NONE_YET, /* no partner, unless one is still in flight */
    MATCH_NONE,
    MATCH_NONE_RENDEZVOUS, /* of a send: a library's queue shows that it waits for its receive */
};

struct matching;

/* Fills in the envelopes' account of who took them. */
struct matching *matching_new(const struct snapshot *snapshot, const struct context_index *index,
                              struct unreceived *unreceived);
void matching_free(struct matching *matching);
DEFINE_SCOPED(matching)

/* For one of the rank's sends, receives and probes. */
enum match matching_result(const struct matching *matching, int rank,
                           const struct record_operation *operation);

/* The same for the latest send with an envelope, which may have returned long ago. */
enum match matching_result_of_last_send(const struct matching *matching, int rank,
                                        const struct record_send *send);
