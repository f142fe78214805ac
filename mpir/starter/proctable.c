#include "mpir/starter/proctable.h"

#include "common/foreach.h"
#include "mpir/starter/mpir.h"

int proctable_first_world_size(const struct job *job)
{
    int size = 0;
    FOR_EACH (struct job_rank, rank, job->ranks)
        size += rank->id.world == 0;
    return size;
}

void proctable_set_first_world(const struct job *job)
{
    int size = proctable_first_world_size(job);
    MPIR_PROCDESC *entries = g_new(MPIR_PROCDESC, size);
    for (int i = 0; i < size; i++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, i);
        entries[i] = (MPIR_PROCDESC){ rank->id.host ?: "", rank->id.executable ?: "", rank->id.pid };
    }
    g_free(mpir_set_proctable(entries, size));
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
}

void proctable_set_spawned_worlds(const struct job *job, int first_new)
{
    int start = proctable_first_world_size(job), size = (int)job->ranks->len - start;
    MPIWHY_SPAWNDESC *entries = g_new(MPIWHY_SPAWNDESC, size);
    for (int i = 0; i < size; i++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, start + i);
        /* A first world that has ended is gone from the job, but stays in MPIR_proctable. */
        int parent =
            rank->id.parent < start ? rank->id.parent : rank->id.parent - start + MPIR_proctable_size;
        entries[i] = (MPIWHY_SPAWNDESC){ rank->id.host ?: "", rank->id.executable ?: "", rank->id.pid,
                                         rank->id.world,      rank->id.world_rank,       parent };
    }
    g_free(mpir_set_spawntable(entries, size));
    if (first_new >= 0)
        mpir_raise_spawn(first_new - start);
}

void proctable_clear(void)
{
    g_free(mpir_set_spawntable(NULL, 0));
    g_free(mpir_set_proctable(NULL, 0));
}

int proctable_rank_of(const char *host, pid_t pid)
{
    for (int i = 0; i < MPIR_proctable_size; i++)
        if (MPIR_proctable[i].pid == pid && g_str_equal(MPIR_proctable[i].host_name, host))
            return i;
    for (int i = 0; i < MPIWHY_spawntable_size; i++)
        if (MPIWHY_spawntable[i].pid == pid && g_str_equal(MPIWHY_spawntable[i].host_name, host))
            return MPIR_proctable_size + i;
    return -1;
}
