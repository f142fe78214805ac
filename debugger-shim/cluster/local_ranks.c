#include "cluster/local_ranks.h"

#include "common/error.h"
#include "learn/learn.h"
#include "mpir/launchers/process_id.h"

#include <errno.h>

/* How long a process table may be reused. An inspection notices by itself that a rank has exited, and a world
 * that was spawned meanwhile only makes a wait unreadable. */
#define INSPECTION_REUSE_US (500 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_CHECK_REUSE_US (5 * G_TIME_SPAN_SECOND)

bool local_ranks_are_current(const GArray *ranks, gint64 found_us, enum collect_depth depth)
{
    FOR_EACH (const struct job_rank, rank, ranks)
        if (rank->presence != RANK_PRESENT || !rank->id.has_mpi)
            return false;
    gint64 reuse_us = collect_is_progress_check(depth) ? PROGRESS_CHECK_REUSE_US : INSPECTION_REUSE_US;
    return ranks->len > 0 && g_get_monotonic_time() - found_us < reuse_us;
}

char *local_ranks_learn(const GArray *ranks, struct rank_cache *rank_cache, bool trust, GError **error)
{
    FOR_EACH (const struct job_rank, rank, ranks) {
        if (rank->presence == RANK_PRESENT && rank->id.has_mpi) {
            SCOPED(process) *process = process_open(rank_cache_binaries(rank_cache), rank->id.pid, error);
            return process ? learn_layout_for_process(process, trust, error) : NULL;
        }
    }
    return NULL;
}

bool local_ranks_signal(const GArray *ranks, guint count, int number, GError **error)
{
    int failures = 0;
    for (guint i = 0; i < count; i++) {
        const struct job_rank *rank = &g_array_index(ranks, struct job_rank, i);
        const struct process_id process = { rank->id.pid, rank->start_ticks };
        if (rank->presence == RANK_PRESENT && !process_id_signal(process, number) && failures++ == 0)
            g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "cannot signal process %d on %s: %s", process.pid,
                        g_get_host_name(), g_strerror(errno));
    }
    return failures == 0;
}
