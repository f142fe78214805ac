#include "mpir/starter/announce.h"

#include "common/array.h"
#include "common/error.h"
#include "common/printable.h"
#include "common/rankset.h"
#include "mpir/launchers/job_root.h"
#include "mpir/launchers/process_id.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/proctable.h"

#include <errno.h>
#include <sys/mman.h>

/* What a look found that debuggers have not been told. */
struct news {
    guint newcomers;
    bool is_whole; /* no world with a newcomer lacks a rank */
    bool in_first_world;
    int first_spawned; /* where the first spawned world with a newcomer begins, or -1 */
};

static GHashTable *identity_set_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void roster_init(struct roster *roster, const struct gate *gate)
{
    *roster =
        (struct roster){ .gate = gate, .announced = identity_set_new(), .departing = identity_set_new() };
    roster_restart(roster);
}

void roster_restart(struct roster *roster)
{
    tables_clear();
    g_hash_table_unref(roster->departing);
    g_clear_pointer(&roster->numbering, numbering_free);
    g_clear_pointer(&roster->order, g_array_unref);
    *roster = (struct roster){ .gate = roster->gate,
                               .announced = identity_set_new(),
                               .departing = roster->announced,
                               .numbering = numbering_new(),
                               .news_us = g_get_monotonic_time() };
}

/* Nodes that booted together give their ranks the same pids. */
static gint64 identity(const struct job_rank *rank)
{
    return (gint64)rank->pid * G_MAXINT32 + g_quark_from_string(rank->host);
}

static bool is_among(GHashTable *identities, const struct job_rank *rank)
{
    return rank->pid && g_hash_table_contains(identities, &(gint64){ identity(rank) });
}

/* Any other process may yet turn out to be a wrapper. */
static bool uses_mpi(const struct roster *roster, const struct job_rank *rank)
{
    return rank->has_mpi || (rank->presence == RANK_HERE && gate_holds(roster->gate, rank->pid));
}

static bool is_bound_for_gate(const struct roster *roster, const struct sighting *sighting, guint index)
{
    const struct job_rank *rank = &g_array_index(sighting->job->ranks, struct job_rank, index);
    if (rank->presence == RANK_HERE)
        return gate_expects(roster->gate, rank->pid);
    return sighting->is_expected && sighting->is_expected[index];
}

static void add_world_news(const struct roster *roster, const struct sighting *sighting, guint start,
                           guint end, struct news *news)
{
    const struct job_rank *ranks = (const struct job_rank *)sighting->job->ranks->data;
    guint newcomers = 0, announced = 0, departing = 0;
    for (guint i = start; i < end; i++) {
        if (is_among(roster->announced, &ranks[i])) {
            announced++;
        } else if (uses_mpi(roster, &ranks[i])) {
            newcomers++;
            departing += is_among(roster->departing, &ranks[i]);
        }
    }
    /* It takes all of them, since a new world may be given one of the old pids. */
    if (newcomers == departing)
        return;
    news->newcomers += newcomers;
    if (ranks[start].world == 0)
        news->in_first_world = true;
    else if (news->first_spawned < 0)
        news->first_spawned = (int)start;
    /* A straggler does not wait for others: its world is running. */
    for (guint i = start; i < end && announced == 0 && news->is_whole; i++)
        news->is_whole = newcomers == end - start && !is_bound_for_gate(roster, sighting, i);
}

static struct news find_news(const struct roster *roster, const struct sighting *sighting)
{
    const struct job *job = sighting->job;
    struct news news = { .is_whole = job->size_known || job->ranks->len == roster->last_size,
                         .first_spawned = -1 };
    for (guint start = 0, end = 1; end <= job->ranks->len; end++) {
        if (end < job->ranks->len && g_array_index(job->ranks, struct job_rank, end).world_rank > 0)
            continue;
        add_world_news(roster, sighting, start, end, &news);
        start = end;
    }
    return news;
}

pid_t leader_of(const struct job *job)
{
    if (job->pid != job->starter_pid)
        return job->pid;
    return job->launcher_pid ?: g_array_index(job->ranks, struct job_rank, 0).pid;
}

/* A leader that has ended since the look is not taken on. */
static bool follow(struct roster *roster, pid_t leader)
{
    struct process_id id = process_id_of(leader);
    roster->leader = id.pid;
    roster->leader_start_ticks = id.start_ticks;
    return id.pid;
}

bool roster_job_has_ended(const struct roster *roster)
{
    return roster->leader &&
           process_id_has_ended((struct process_id){ roster->leader, roster->leader_start_ticks });
}

/* Whether the first world's order differs from that in MPIR_proctable. */
static bool take_order(struct roster *roster, const struct job *job)
{
    g_autoptr(GArray) before = roster->order;
    roster->order = numbering_order(roster->numbering, job);
    guint size = tables_first_world_size(job);
    g_array_set_size(roster->order, size);
    return before && size > 0 && before->len == size &&
           memcmp(before->data, roster->order->data, size * sizeof(int)) != 0;
}

/* Before MPI_Init the launcher's numbers are all there is. If MPI's turn out to differ, the table follows at
 * once, and the launch event is raised again when every process has told its rank. */
static void announce(struct roster *roster, const struct job *job, struct news news)
{
    FOR_EACH (struct job_rank, rank, job->ranks) {
        if (rank->world == 0 ? news.in_first_world : uses_mpi(roster, rank))
            g_hash_table_add(roster->announced, g_memdup2(&(gint64){ identity(rank) }, sizeof(gint64)));
    }
    roster->newcomers = 0;
    SCOPED(job) *ordered = numbering_apply(roster->numbering, job);
    bool is_reordered = take_order(roster, job);
    if (news.in_first_world || is_reordered)
        tables_show_first_world(ordered);
    roster->owes_order |= is_reordered;
    bool tells_order = roster->owes_order && !numbering_is_incomplete(roster->numbering, job);
    roster->owes_order &= !tells_order;
    if (news.in_first_world || roster->owes_launch || tells_order)
        mpir_raise_launch();
    roster->owes_launch = false;
    tables_show_spawned_worlds(ordered, news.first_spawned);
}

static void mention_missing_ranks(const struct sighting *sighting)
{
    g_autoptr(rankset) missing = rankset_new();
    for (guint i = 0; i < sighting->job->ranks->len; i++) {
        if (!g_array_index(sighting->job->ranks, struct job_rank, i).pid)
            rankset_add(missing, (int)i);
    }
    g_autofree char *ranks = missing->len ? rankset_format_with_noun(missing) : NULL;
    if (ranks)
        print_warning(
            "the debugger's table has pid 0 for %s: no process was found; `mpiwhy ranks %d` tells why", ranks,
            sighting->leader);
}

bool roster_adopt(struct roster *roster, const struct job *job, GError **error)
{
    roster->waits_for_nobody = true;
    g_autofree char *mark = g_strdup_printf(ATTACHED_MARK "%d", leader_of(job));
    if (follow(roster, leader_of(job)) && memfd_create(mark, MFD_CLOEXEC) >= 0)
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                "cannot follow process %d: %s; `mpiwhy jobs` lists your jobs", leader_of(job),
                g_strerror(roster->leader ? errno : ESRCH));
    return false;
}

void roster_consider(struct roster *roster, const struct sighting *sighting)
{
    if (!sighting) {
        roster->newcomers = 0;
        return;
    }
    gint64 now = g_get_monotonic_time();
    struct news news = find_news(roster, sighting);
    if (news.newcomers > roster->newcomers)
        roster->news_us = now;
    roster->newcomers = news.newcomers;
    roster->last_size = sighting->job->ranks->len;
    if (news.newcomers && !news.is_whole) {
        if (!roster->waits_for_nobody && now - roster->news_us < ROSTER_PATIENCE_US)
            return;
        if (roster->waits_for_nobody || roster->gate->listener >= 0)
            mention_missing_ranks(sighting);
    }
    roster->waits_for_nobody = false;
    if (news.newcomers && !roster->leader)
        follow(roster, sighting->leader);
    if (roster->leader)
        announce(roster, sighting->job, news);
}
