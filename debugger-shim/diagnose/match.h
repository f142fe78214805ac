/* Pairs the unreceived messages with the posted receives, as MPI would, to see which lack a partner. */
#pragma once

#include "diagnose/unreceived.h"

/* In rising order of how surely the operation is blocked, so MIN() of two is the more cautious. */
enum match {
    MATCH_FOUND,
    MATCH_UNSURE,
    MATCH_NONE_YET, /* it has no partner, but one may be in flight */
    MATCH_NONE,
    MATCH_NONE_RENDEZVOUS, /* for a send: the library's queues also show that it waits for its receive */
};

/* Also fills in the envelopes' `taken` and the fields after it. */
struct matching *matching_new(const struct snapshot *snapshot, const struct context_index *index,
                              struct unreceived *unreceived);
void matching_free(struct matching *matching);

/* The result for one of the rank's pending sends, receives and probes. */
enum match matching_result(const struct matching *matching, int rank,
                           const struct record_operation *operation);

/* The same for the latest send with an envelope, which may have returned long ago. */
enum match matching_result_of_last_send(const struct matching *matching, int rank,
                                        const struct record_send *send);
