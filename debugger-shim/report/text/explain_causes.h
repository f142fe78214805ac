/* One function for each cause. */
#pragma once

#include "report/text/explain.h"

typedef struct explanation tell(struct formatter *fmt, const struct finding *finding);

/* story_messages.c */
tell explain_tag_mismatch, explain_comm_mismatch, explain_peer_mismatch, explain_no_matching_send,
    explain_no_matching_receive;

/* story_groups.c */
tell explain_collective_mismatch, explain_collective_missing, explain_rma_sync, explain_wait_cycle;

/* story_ranks.c */
tell explain_rank_exited, explain_rank_finalized, explain_outside_mpi, explain_inside_mpi, explain_unreadable;
