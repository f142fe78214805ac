#include "mpir/starter/rank_discovery.h"

#include "common/array.h"
#include "common/printable.h"
#include "mpir/launchers/proc_tree.h"

#include <time.h>
#include <unistd.h>

#define DEBUGGED_PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)
#define UNDEBUGGED_PAUSE_US (200 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE_US (2 * G_TIME_SPAN_SECOND)
/* With no debugger, the scout stays out of the way of the job's own logins, and does not try for ever. */
#define SCOUT_DELAY_US (2 * G_TIME_SPAN_SECOND)
#define SCOUT_LONGEST_PAUSE_US G_TIME_SPAN_MINUTE
#define SCOUT_GIVES_UP_US (10 * G_TIME_SPAN_MINUTE)

void lookout_init(struct lookout *lookout, struct roster *roster, struct daemon *daemon)
{
    *lookout = (struct lookout){ .roster = roster,
                                 .daemon = daemon,
                                 .next_look_us = g_get_monotonic_time() + UNDEBUGGED_PAUSE_US };
}

void lookout_restart(struct lookout *lookout)
{
    roster_restart(lookout->roster);
    scout_dismiss(&lookout->scout);
    g_free(lookout->why_empty);
    *lookout = (struct lookout){ .roster = lookout->roster,
                                 .daemon = lookout->daemon,
                                 .scout = lookout->scout,
                                 .is_debugged = lookout->is_debugged };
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

static bool has_rank(const struct job *job, enum rank_presence presence, bool has_mpi)
{
    FOR_EACH (struct job_rank, rank, job->ranks) {
        if (rank->presence == presence && rank->has_mpi == has_mpi)
            return true;
    }
    return false;
}

/* Ranks that were told to wait for a gate, and daemons, need the scout even after their debugger has gone. */
static bool scout_must_stay(const struct lookout *lookout)
{
    return lookout->is_debugged || gate_is_awaited(lookout->roster->gate->name) || lookout->daemon->words;
}

static bool scout_is_needed(const struct lookout *lookout)
{
    /* A job with no rank at all may be in a scheduler's queue for hours. */
    gint64 quiet_us = lookout->first_rank_us ? g_get_monotonic_time() - lookout->first_rank_us : 0;
    return scout_must_stay(lookout) || (!lookout->has_found_all && quiet_us < SCOUT_GIVES_UP_US);
}

static void consider(struct lookout *lookout, const struct sighting *sighting)
{
    g_autoptr(GError) error = NULL;
    if (has_rank(sighting->job, RANK_HERE, true) && !daemon_start(lookout->daemon, STDERR_FILENO, &error))
        print_warning("%s", error->message);
    g_clear_pointer(&lookout->why_empty, g_free);
    roster_consider(lookout->roster, sighting);
}

static void consider_nothing(struct lookout *lookout, const char *why)
{
    g_free(lookout->why_empty);
    lookout->why_empty = g_strdup(why);
    roster_consider(lookout->roster, NULL);
}

/* False if the scout has failed, so that this machine's ranks are all that can be had. */
static bool look_elsewhere(struct lookout *lookout, pid_t leader, gint64 now)
{
    const struct gate *gate = lookout->roster->gate;
    if (lookout->scout.has_failed)
        return false;
    lookout->spread_us = lookout->spread_us ?: now;
    bool is_urgent = scout_must_stay(lookout) || lookout->roster->waits_for_nobody;
    if (!scout_is_needed(lookout))
        scout_dismiss(&lookout->scout);
    else if (is_urgent || now - lookout->spread_us >= SCOUT_DELAY_US)
        return scout_send(&lookout->scout, leader,
                          gate->listener >= 0 || gate_is_awaited(gate->name) ? gate->name : NULL,
                          lookout->daemon);
    return true;
}

/* Only the scout can read which rank MPI gives a process. Returns whether it is still wanted for that. */
static bool read_mpi_ranks(struct lookout *lookout, const struct job *job, gint64 now)
{
    const struct roster *roster = lookout->roster;
    if (lookout->scout.has_failed)
        return false;
    bool is_incomplete = roster->leader && numbering_is_incomplete(roster->numbering, job);
    lookout->unread_us = is_incomplete ? lookout->unread_us ?: now : 0;
    if (!is_incomplete || (!lookout->is_debugged && now - lookout->unread_us > SCOUT_GIVES_UP_US)) {
        scout_dismiss(&lookout->scout);
        return false;
    }
    bool is_urgent = lookout->is_debugged || roster->waits_for_nobody;
    if (roster->gate->visitors->len == 0 && (is_urgent || now - lookout->unread_us >= SCOUT_DELAY_US))
        scout_send(&lookout->scout, roster->leader, NULL, lookout->daemon);
    return true;
}

static void look(struct lookout *lookout, gint64 now)
{
    struct roster *roster = lookout->roster;
    guint census = take_census(roster->leader);
    if (census && census == lookout->census && !(lookout->spread_us && scout_is_needed(lookout)))
        return;
    g_autoptr(GError) error = NULL;
    SCOPED(job) *job = job_find_spread(getpid(), &error);
    if (!job || (roster->leader && roster->leader != leader_of(job))) {
        if (!roster->leader) {
            scout_dismiss(&lookout->scout);
            lookout->spread_us = lookout->first_rank_us = 0;
        }
        consider_nothing(lookout, error ? error->message : "another job has begun");
        return;
    }
    lookout->census = census;
    if (job->branch && look_elsewhere(lookout, leader_of(job), now))
        return;
    if (job->ranks->len == 0) {
        consider_nothing(lookout, "the job has no rank on this machine");
        return;
    }
    /* A running job's first table is already in MPI's order. */
    if (roster->waits_for_nobody && !lookout->has_asked_ranks && read_mpi_ranks(lookout, job, now)) {
        lookout->census = 0;
        return;
    }
    guint announced = g_hash_table_size(roster->announced);
    consider(lookout, &(struct sighting){ job, leader_of(job), NULL });
    bool had_news = roster_is_incomplete(roster) || g_hash_table_size(roster->announced) > announced;
    if (read_mpi_ranks(lookout, job, now) || had_news || has_rank(job, RANK_HERE, false))
        lookout->census = 0;
}

static gint64 cpu_time_us(void)
{
    return (gint64)clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

/* Looks take at most a tenth of a core at first, and 0.2% once there has been no news for long. */
static void schedule(struct lookout *lookout, gint64 cost_us)
{
    gint64 now = g_get_monotonic_time(), waited_us = now - lookout->roster->news_us;
    gint64 shortest = MAX(lookout->is_debugged ? DEBUGGED_PAUSE_US : UNDEBUGGED_PAUSE_US, 10 * cost_us);
    gint64 longest = MAX(LONGEST_PAUSE_US, 500 * cost_us);
    /* Each look may log in again to a node that has refused. */
    if (lookout->scout.pid && !scout_must_stay(lookout))
        longest = MAX(longest, SCOUT_LONGEST_PAUSE_US);
    lookout->next_look_us = now + CLAMP(waited_us / 8, shortest, longest);
}

int lookout_update(struct lookout *lookout, bool at_once)
{
    gint64 now = g_get_monotonic_time();
    if (at_once || now >= lookout->next_look_us) {
        gint64 before = cpu_time_us();
        if (at_once)
            lookout->census = 0;
        look(lookout, now);
        schedule(lookout, cpu_time_us() - before);
    }
    return (int)(MAX(lookout->next_look_us - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND) + 1;
}

static bool lacks_nothing(const struct job *job)
{
    return !has_rank(job, RANK_UNSEEN, false) && !has_rank(job, RANK_HERE, false) &&
           !has_rank(job, RANK_ELSEWHERE, false);
}

bool lookout_hear(struct lookout *lookout, struct aborter *ret_aborter)
{
    gint64 before = cpu_time_us();
    SCOPED(scout_report) *report = scout_receive(&lookout->scout);
    if (!report)
        return false;
    *ret_aborter = report->aborter;
    for (guint task = 0; task < report->mpi_ranks->len; task++)
        numbering_note(lookout->roster->numbering, report->job, task,
                       g_array_index(report->mpi_ranks, struct mpi_rank, task));
    if (!lookout->spread_us) {
        lookout->has_asked_ranks = true;
        schedule(lookout, cpu_time_us() - before);
        return true;
    }
    if (report->job && !lookout->first_rank_us)
        lookout->first_rank_us = g_get_monotonic_time();
    if (report->job)
        consider(lookout,
                 &(struct sighting){ report->job, lookout->scout.leader, report->is_expected->data });
    else
        consider_nothing(lookout, report->why_empty);
    lookout->has_found_all = report->job && lacks_nothing(report->job) &&
                             !roster_is_incomplete(lookout->roster) &&
                             !numbering_is_incomplete(lookout->roster->numbering, report->job);
    if (!report->job && lookout->is_debugged && !lookout->has_warned &&
        g_get_monotonic_time() - lookout->spread_us > ROSTER_PATIENCE_US) {
        print_warning("the debugger has no ranks yet: %s", report->why_empty);
        lookout->has_warned = true;
    }
    if (!scout_is_needed(lookout))
        scout_dismiss(&lookout->scout);
    schedule(lookout, cpu_time_us() - before);
    return true;
}
