#include "mpir/starter/roster.h"

#include "common/array.h"
#include "common/error.h"
#include "common/libraries.h"
#include "common/rankset.h"
#include "common/text.h"
#include "mpir/launchers/mpi_user.h"
#include "mpir/starter/tables.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#define SHORTEST_PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE_US (2 * G_TIME_SPAN_SECOND)
/* For a rank that is on another machine, has ended, or never calls MPI_Init. */
#define PATIENCE_US (10 * G_TIME_SPAN_SECOND)

/* What a look found that debuggers have not been told. */
struct news {
    guint newcomers;
    bool is_whole; /* no world with a newcomer lacks a rank */
    bool in_first_world;
    int first_spawned; /* where the first spawned world with a newcomer begins, or -1 */
};

void roster_init(struct roster *roster, struct gate *gate)
{
    *roster = (struct roster){ .gate = gate, .job_end = -1, .announced = g_hash_table_new(NULL, NULL) };
    roster_restart(roster);
}

void roster_restart(struct roster *roster)
{
    tables_clear();
    if (roster->job_end >= 0)
        close(roster->job_end);
    g_hash_table_remove_all(roster->announced);
    gint64 now = g_get_monotonic_time();
    *roster = (struct roster){ .gate = roster->gate,
                               .job_end = -1,
                               .announced = roster->announced,
                               .news_us = now,
                               .next_look_us = now + SHORTEST_PAUSE_US };
}

static bool is_announced(const struct roster *roster, const struct job_rank *rank)
{
    return rank->pid && g_hash_table_contains(roster->announced, GINT_TO_POINTER(rank->pid));
}

/* Any other process may yet turn out to be a wrapper. */
static bool uses_mpi(const struct roster *roster, const struct job_rank *rank)
{
    return rank->has_mpi || gate_holds(roster->gate, rank->pid);
}

static bool is_bound_for_gate(const struct roster *roster, const struct job_rank *rank)
{
    if (roster->gate->listener < 0 || gate_holds(roster->gate, rank->pid))
        return false;
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, rank->pid);
    g_autofree char *maps = proc && proc_maps_mpi(proc) ? proc_read(proc, "maps") : NULL;
    return maps && strstr(maps, "/" RECORDER_LIBRARY) && proc_getenv(proc, GATE_VARIABLE);
}

static void add_world_news(const struct roster *roster, const struct job *job, guint start, guint end,
                           struct news *news)
{
    const struct job_rank *ranks = (const struct job_rank *)job->ranks->data;
    guint newcomers = 0, announced = 0;
    for (guint i = start; i < end; i++) {
        announced += is_announced(roster, &ranks[i]);
        newcomers += !is_announced(roster, &ranks[i]) && uses_mpi(roster, &ranks[i]);
    }
    if (newcomers == 0)
        return;
    news->newcomers += newcomers;
    if (ranks[start].world == 0)
        news->in_first_world = true;
    else if (news->first_spawned < 0)
        news->first_spawned = (int)start;
    /* A straggler does not wait for others: its world is running. */
    for (guint i = start; i < end && announced == 0 && news->is_whole; i++)
        news->is_whole = newcomers == end - start && !is_bound_for_gate(roster, &ranks[i]);
}

static struct news find_news(const struct roster *roster, const struct job *job)
{
    struct news news = { .is_whole = job->size_known || job->ranks->len == roster->last_size,
                         .first_spawned = -1 };
    for (guint start = 0, end = 1; end <= job->ranks->len; end++) {
        if (end < job->ranks->len && g_array_index(job->ranks, struct job_rank, end).world_rank > 0)
            continue;
        add_world_news(roster, job, start, end, &news);
        start = end;
    }
    return news;
}

static pid_t leader_of(const struct job *job)
{
    if (job->pid != job->starter_pid)
        return job->pid;
    return job->launcher_pid ?: g_array_index(job->ranks, struct job_rank, 0).pid;
}

static bool follow(struct roster *roster, const struct job *job)
{
    roster->job_end = (int)syscall(SYS_pidfd_open, leader_of(job), 0);
    roster->leader = leader_of(job);
    return roster->job_end >= 0;
}

static void announce(struct roster *roster, const struct job *job, struct news news)
{
    FOR_EACH (struct job_rank, rank, job->ranks) {
        if (rank->world == 0 ? news.in_first_world : uses_mpi(roster, rank))
            g_hash_table_add(roster->announced, GINT_TO_POINTER(rank->pid));
    }
    roster->newcomers = 0;
    if (news.in_first_world)
        tables_show_first_world(job);
    tables_show_spawned_worlds(job, news.first_spawned);
}

static void mention_missing_ranks(const struct job *job)
{
    g_autoptr(rankset) missing = rankset_new();
    for (guint i = 0; i < job->ranks->len; i++) {
        if (g_array_index(job->ranks, struct job_rank, i).presence != RANK_HERE)
            rankset_add(missing, (int)i);
    }
    g_autofree char *ranks = missing->len ? rankset_phrase(missing) : NULL;
    if (ranks)
        text_complain("the debugger's table has pid 0 for %s: no such process is on this machine", ranks);
}

bool roster_adopt(struct roster *roster, const struct job *job, GError **error)
{
    if (!follow(roster, job)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "cannot follow process %d: %s; `mpiwhy jobs` lists your jobs", roster->leader,
                    g_strerror(errno));
        return false;
    }
    announce(roster, job, find_news(roster, job));
    mention_missing_ranks(job);
    return true;
}

static guint hash_family(struct proc *proc)
{
    guint hash = g_str_hash(proc->name) + 2 * proc->pid + proc->has_execed;
    const GPtrArray *children = proc_children(proc);
    for (guint i = 0; i < children->len; i++)
        hash = 31 * hash + hash_family(children->pdata[i]);
    return hash;
}

/* Unlike a full look, this takes no lock on a rank's memory. */
static guint take_census(pid_t leader)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, leader);
    return proc ? hash_family(proc) : 0;
}

static bool has_rank_without_mpi(const struct job *job)
{
    FOR_EACH (struct job_rank, rank, job->ranks) {
        if (rank->presence == RANK_HERE && !rank->has_mpi)
            return true;
    }
    return false;
}

static void look(struct roster *roster, gint64 now)
{
    guint census = take_census(roster->leader);
    if (census && census == roster->census)
        return;
    SCOPED(job) *job = job_find(getpid(), NULL);
    if (!job || (roster->leader && roster->leader != leader_of(job))) {
        roster->newcomers = 0;
        return;
    }
    struct news news = find_news(roster, job);
    if (news.newcomers > roster->newcomers)
        roster->news_us = now;
    roster->newcomers = news.newcomers;
    roster->last_size = job->ranks->len;
    roster->census = news.newcomers || has_rank_without_mpi(job) ? 0 : census;
    if (news.newcomers && !news.is_whole) {
        if (now - roster->news_us < PATIENCE_US)
            return;
        if (roster->gate->listener >= 0)
            mention_missing_ranks(job);
    }
    if (news.newcomers && !roster->leader)
        follow(roster, job);
    if (roster->leader)
        announce(roster, job, news);
}

static gint64 cpu_time_us(void)
{
    return (gint64)clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

/* Looks take at most a tenth of a core at first, and 0.2% once there has been no news for long. */
static gint64 pause_us(gint64 waited_us, gint64 cost_us)
{
    gint64 shortest = MAX(SHORTEST_PAUSE_US, 10 * cost_us), longest = MAX(LONGEST_PAUSE_US, 500 * cost_us);
    return CLAMP(waited_us / 8, shortest, longest);
}

int roster_update(struct roster *roster, bool at_once)
{
    gint64 now = g_get_monotonic_time();
    if (at_once || now >= roster->next_look_us) {
        gint64 before = cpu_time_us();
        if (at_once)
            roster->census = 0;
        look(roster, now);
        roster->next_look_us = now + pause_us(now - roster->news_us, cpu_time_us() - before);
    }
    return (int)((roster->next_look_us - now) / G_TIME_SPAN_MILLISECOND) + 1;
}
