#include "mpir/starter/mpir_events.h"

#include "common/error.h"
#include "common/foreach.h"
#include "common/printable.h"
#include "common/rankset.h"
#include "mpir/launchers/job_root.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/proctable.h"

#include <errno.h>
#include <sys/mman.h>

/* What a search found that has not been announced. */
struct changes {
    guint new_ranks;
    bool is_complete; /* no world with a new rank lacks a rank */
    bool in_first_world;
    int first_spawned; /* where the first spawned world with a new rank begins, or -1 */
};

static GHashTable *rank_set_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void mpir_events_init(struct mpir_events *events, const struct hold_server *hold_server)
{
    *events = (struct mpir_events){ .hold_server = hold_server,
                                    .announced = rank_set_new(),
                                    .previous_job = rank_set_new() };
    mpir_events_restart(events);
}

void mpir_events_restart(struct mpir_events *events)
{
    proctable_clear();
    g_hash_table_unref(events->previous_job);
    g_clear_pointer(&events->rank_order, rank_order_free);
    g_clear_pointer(&events->order, g_array_unref);
    *events = (struct mpir_events){ .hold_server = events->hold_server,
                                    .announced = rank_set_new(),
                                    .previous_job = events->announced,
                                    .rank_order = rank_order_new(),
                                    .last_change_us = g_get_monotonic_time() };
}

/* The host is part of the key, because nodes that booted together give their ranks the same pids. */
static gint64 rank_key(const struct job_rank *rank)
{
    return (gint64)rank->id.pid * G_MAXINT32 + g_quark_from_string(rank->id.host);
}

static bool is_among(GHashTable *set, const struct job_rank *rank)
{
    return rank->id.pid && g_hash_table_contains(set, &(gint64){ rank_key(rank) });
}

/* A process that neither has MPI nor is held may still turn out to be a wrapper. */
static bool uses_mpi(const struct mpir_events *events, const struct job_rank *rank)
{
    return rank->id.has_mpi ||
           (rank->presence == RANK_PRESENT && hold_server_is_holding(events->hold_server, rank->id.pid));
}

static bool is_about_to_be_held(const struct mpir_events *events, const struct job_rank *rank)
{
    return rank->presence == RANK_PRESENT ? hold_server_expects(events->hold_server, rank->id.pid)
                                          : rank->is_hold_expected;
}

static void add_world_changes(const struct mpir_events *events, const struct job *job, guint start, guint end,
                              struct changes *changes)
{
    const struct job_rank *ranks = (const struct job_rank *)job->ranks->data;
    guint new_ranks = 0, announced = 0, previous_job = 0;
    for (guint i = start; i < end; i++) {
        if (is_among(events->announced, &ranks[i])) {
            announced++;
        } else if (uses_mpi(events, &ranks[i])) {
            new_ranks++;
            previous_job += is_among(events->previous_job, &ranks[i]);
        }
    }
    /* The world is the previous job's only if all its ranks are, since a new one may reuse an old pid. */
    if (new_ranks == previous_job)
        return;
    changes->new_ranks += new_ranks;
    if (ranks[start].id.world == 0)
        changes->in_first_world = true;
    else if (changes->first_spawned < 0)
        changes->first_spawned = (int)start;
    /* A late rank of a world that has been announced does not wait for others. */
    for (guint i = start; i < end && announced == 0 && changes->is_complete; i++)
        changes->is_complete = new_ranks == end - start && !is_about_to_be_held(events, &ranks[i]);
}

static struct changes find_changes(const struct mpir_events *events, const struct job *job)
{
    struct changes changes = { .is_complete = job->size_known || job->ranks->len == events->last_size,
                               .first_spawned = -1 };
    for (guint start = 0, end = 1; end <= job->ranks->len; end++) {
        if (end < job->ranks->len && g_array_index(job->ranks, struct job_rank, end).id.world_rank > 0)
            continue;
        add_world_changes(events, job, start, end, &changes);
        start = end;
    }
    return changes;
}

pid_t mpir_events_leader_of(const struct job *job)
{
    if (job->pid != job->starter_pid)
        return job->pid;
    return job->launcher_pid ?: g_array_index(job->ranks, struct job_rank, 0).id.pid;
}

/* Returns whether the first world's order differs from that in MPIR_proctable. */
static bool update_order(struct mpir_events *events, const struct job *job)
{
    g_autoptr(GArray) before = events->order;
    events->order = rank_order_tasks(events->rank_order, job);
    guint size = proctable_first_world_size(job);
    g_array_set_size(events->order, size);
    return before && size > 0 && before->len == size &&
           memcmp(before->data, events->order->data, size * sizeof(int)) != 0;
}

/* Before MPI_Init only the launcher's task numbers are known. If the MPI ranks turn out to differ, the table
 * is updated at once, and the launch event is raised again when the rank of every process is known. */
static void announce(struct mpir_events *events, const struct job *job, struct changes changes)
{
    FOR_EACH (struct job_rank, rank, job->ranks)
        if (rank->id.world == 0 ? changes.in_first_world : uses_mpi(events, rank))
            g_hash_table_add(events->announced, g_memdup2(&(gint64){ rank_key(rank) }, sizeof(gint64)));
    events->new_ranks = 0;
    SCOPED(job) *ordered = rank_order_apply(events->rank_order, job);
    bool is_reordered = update_order(events, job);
    if (changes.in_first_world || is_reordered)
        proctable_set_first_world(ordered);
    events->is_reorder_pending |= is_reordered;
    bool announces_order = events->is_reorder_pending && !rank_order_is_incomplete(events->rank_order, job);
    events->is_reorder_pending &= !announces_order;
    if (changes.in_first_world || events->is_launch_pending || announces_order)
        mpir_raise_launch();
    events->is_launch_pending = false;
    proctable_set_spawned_worlds(ordered, changes.first_spawned);
}

static void warn_of_missing_ranks(const struct job *job)
{
    g_autoptr(rankset) missing = rankset_new();
    for (guint i = 0; i < job->ranks->len; i++)
        if (!g_array_index(job->ranks, struct job_rank, i).id.pid)
            rankset_add(missing, (int)i);
    if (missing->len == 0)
        return;
    g_autofree char *ranks = rankset_format_with_noun(missing);
    print_warning("the debugger's table has pid 0 for %s: no process was found; `mpiwhy ranks %d` says why",
                  ranks, mpir_events_leader_of(job));
}

bool mpir_events_attach(struct mpir_events *events, const struct job *job, GError **error)
{
    events->is_attaching = true;
    g_autofree char *mark = g_strdup_printf(ATTACHED_MARK "%d", mpir_events_leader_of(job));
    events->leader = process_id_of(mpir_events_leader_of(job));
    if (events->leader.pid && memfd_create(mark, MFD_CLOEXEC) >= 0)
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                "cannot follow process %d: %s; `mpiwhy jobs` lists your jobs", mpir_events_leader_of(job),
                g_strerror(events->leader.pid ? errno : ESRCH));
    return false;
}

void mpir_events_update(struct mpir_events *events, const struct job *job)
{
    gint64 now = g_get_monotonic_time();
    struct changes changes = find_changes(events, job);
    if (changes.new_ranks > events->new_ranks)
        events->last_change_us = now;
    events->new_ranks = changes.new_ranks;
    events->last_size = job->ranks->len;
    if (changes.new_ranks && !changes.is_complete) {
        if (!events->is_attaching && now - events->last_change_us < ANNOUNCE_TIMEOUT_US)
            return;
        if (events->is_attaching || events->hold_server->listener >= 0)
            warn_of_missing_ranks(job);
    }
    events->is_attaching = false;
    if (changes.new_ranks && !events->leader.pid)
        events->leader = process_id_of(mpir_events_leader_of(job)); /* none if it has just exited */
    if (events->leader.pid)
        announce(events, job, changes);
}
