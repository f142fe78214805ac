/* One function for each cause. */
#pragma once

#include "report/text/explain.h"

typedef struct story tell(struct teller *teller, const struct finding *finding);

/* story_messages.c */
tell tell_tag_mismatch, tell_comm_mismatch, tell_peer_mismatch, tell_no_matching_send,
    tell_no_matching_receive;

/* story_groups.c */
tell tell_collective_mismatch, tell_collective_missing, tell_rma_sync, tell_wait_cycle;

/* story_ranks.c */
tell tell_rank_exited, tell_rank_finalized, tell_outside_mpi, tell_inside_mpi, tell_unreadable;
