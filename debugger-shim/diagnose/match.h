/* Pairs the unreceived messages with the receives that are posted, as MPI would. */
#pragma once

#include "diagnose/mail.h"

enum match {
    MATCH_FOUND,
    MATCH_UNSURE,
    MATCH_NONE_YET, /* no partner, unless one is still in flight */
    MATCH_NONE,
};

struct matching;

/* Fills in the envelopes' account of who took them. */
struct matching *matching_new(const struct snapshot *snapshot, const struct job_index *index,
                              struct mail *mail);
void matching_free(struct matching *matching);
DEFINE_SCOPED(matching)

/* For one of the rank's sends, receives and probes. */
enum match matching_result(const struct matching *matching, int rank,
                           const struct record_operation *operation);
