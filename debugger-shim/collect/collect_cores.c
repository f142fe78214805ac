#include "collect/collect.h"

#include "collect/seating.h"
#include "collect/visit.h"
#include "common/error.h"

/* The environment, by which a core was seated, may have been left over from another job. */
static bool is_misseated(const struct rank *rank)
{
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (g_str_equal(comm->name, "MPI_COMM_WORLD") && comm->local_rank >= 0)
            return comm->local_rank != rank->world_rank;
    return false;
}

static void read_core(GArray *visits, struct rank *rank, struct process *process, const char *doubt,
                      const struct collect_options *options)
{
    SCOPED(queue_reader) *reader = NULL;
    struct visit *visit = visits_add(visits, rank, process, &reader, options);
    visit->sample = process_sample_of_core(process);
    visit_copy_queues(visit);
    visit_list_queues(visit);
    visit->reader = NULL;
    visit->sample.gap = visit->sample.gap ?: doubt;
}

struct snapshot *collect_cores(char *const *paths, const struct collect_options *options, GError **error)
{
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(seating) *seating = seating_new(paths, cache, error);
    if (!seating)
        return NULL;
    SCOPED(snapshot) *snapshot = collect_table(seating->job);
    g_autoptr(GArray) visits = visits_new();
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        struct rank *rank = snapshot_rank(snapshot, i);
        if (seating->processes->pdata[i])
            read_core(visits, rank, seating->processes->pdata[i], seating->doubt, options);
        else
            rank_mark_unread(rank, UNREAD, seating->vacancy);
        if (is_misseated(rank)) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                        "process %d was started as rank %d, but its MPI gives it another; leave its core out",
                        rank->pid, rank->world_rank);
            return NULL;
        }
    }
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    visits_finish(visits, worlds, snapshot);
    collect_conclude(snapshot);
    return g_steal_pointer(&snapshot);
}
