#include "mpir/starter/proctable.h"

#include "mpir/launchers/job.h"
#include "mpir/starter/mpir.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE_US (2 * G_TIME_SPAN_SECOND)

void proctable_begin(struct proctable *table)
{
    g_free(mpir_withdraw());
    if (table->job_end >= 0)
        close(table->job_end);
    gint64 now = g_get_monotonic_time();
    *table = (struct proctable){ .job_end = -1, .began_us = now, .next_look_us = now + SHORTEST_PAUSE_US };
}

/* 0 while any rank is missing, or may yet turn out to be a wrapper. */
static guint first_world_size(const struct job *job)
{
    guint size = 0;
    for (; size < job->ranks->len; size++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, size);
        if (rank->world > 0)
            break;
        if (!rank->has_mpi)
            return 0;
    }
    return size;
}

static bool fill(struct proctable *table)
{
    SCOPED(job) *job = job_find(getpid(), NULL);
    guint size = job ? first_world_size(job) : 0, size_before = table->last_size;
    table->last_size = size;
    if (size == 0 || (!job->size_known && size != size_before))
        return false;
    MPIR_PROCDESC *entries = g_new(MPIR_PROCDESC, size);
    for (guint i = 0; i < size; i++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, i);
        entries[i] = (MPIR_PROCDESC){ rank->host, rank->executable ?: "", rank->pid };
    }
    table->job_end = syscall(SYS_pidfd_open, job->launcher_pid ?: entries[0].pid, 0);
    mpir_publish(entries, size);
    return true;
}

static gint64 cpu_time_us(void)
{
    return (gint64)clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

/* Looks take at most a tenth of a core at first, and 0.2% once the table has stayed empty for long. */
static gint64 pause_us(gint64 waited_us, gint64 cost_us)
{
    gint64 shortest = MAX(SHORTEST_PAUSE_US, 10 * cost_us), longest = MAX(LONGEST_PAUSE_US, 500 * cost_us);
    return CLAMP(waited_us / 8, shortest, longest);
}

const struct timespec *proctable_update(struct proctable *table, struct timespec *ret)
{
    gint64 now = g_get_monotonic_time();
    if (table->next_look_us && now >= table->next_look_us) {
        gint64 before = cpu_time_us();
        table->next_look_us = fill(table) ? 0 : now + pause_us(now - table->began_us, cpu_time_us() - before);
    }
    if (!table->next_look_us)
        return NULL;
    gint64 left = table->next_look_us - now;
    *ret = (struct timespec){ left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000 };
    return ret;
}
