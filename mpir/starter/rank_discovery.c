#include "mpir/starter/rank_discovery.h"

#include "common/foreach.h"
#include "common/printable.h"
#include "mpir/launchers/proc_tree.h"

#include <time.h>
#include <unistd.h>

#define DEBUGGED_PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)
#define UNDEBUGGED_PAUSE_US (200 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE_US (2 * G_TIME_SPAN_SECOND)
/* With no debugger, the proxy lets the job's own logins go first, and does not try forever. */
#define PROXY_DELAY_US (2 * G_TIME_SPAN_SECOND)
#define PROXY_LONGEST_PAUSE_US G_TIME_SPAN_MINUTE
#define PROXY_TIMEOUT_US (10 * G_TIME_SPAN_MINUTE)

void rank_discovery_init(struct rank_discovery *discovery, struct mpir_events *events,
                         struct tool_daemon *daemon)
{
    *discovery = (struct rank_discovery){ .events = events,
                                          .daemon = daemon,
                                          .next_search_us = g_get_monotonic_time() + UNDEBUGGED_PAUSE_US };
}

void rank_discovery_restart(struct rank_discovery *discovery)
{
    mpir_events_restart(discovery->events);
    proxy_client_stop(&discovery->proxy);
    *discovery = (struct rank_discovery){ .events = discovery->events,
                                          .daemon = discovery->daemon,
                                          .proxy = discovery->proxy,
                                          .is_debugged = discovery->is_debugged };
}

static guint hash_tree(struct proc *proc)
{
    guint hash = g_str_hash(proc->name) + 2 * proc->pid + proc->has_execed;
    FOR_EACH_PTR (struct proc, child, proc_children(proc))
        hash = 31 * hash + hash_tree(child);
    return hash;
}

/* Unlike a full search, this takes no lock on a rank's memory. */
static guint hash_leader_tree(pid_t leader)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, leader);
    return proc ? hash_tree(proc) : 0;
}

static bool has_rank(const struct job *job, enum rank_presence presence, bool has_mpi)
{
    FOR_EACH (struct job_rank, rank, job->ranks)
        if (rank->presence == presence && rank->id.has_mpi == has_mpi)
            return true;
    return false;
}

/* Tool daemons, and ranks that wait for a hold server, need the proxy even after the debugger has gone. */
static bool proxy_is_required(const struct rank_discovery *discovery)
{
    return discovery->is_debugged || hold_server_is_awaited(discovery->events->hold_server->name) ||
           discovery->daemon->words;
}

static bool proxy_is_useful(const struct rank_discovery *discovery)
{
    /* A job with no rank at all may be in a scheduler's queue for hours. */
    gint64 quiet_us = discovery->first_rank_us ? g_get_monotonic_time() - discovery->first_rank_us : 0;
    return proxy_is_required(discovery) || (!discovery->has_found_all && quiet_us < PROXY_TIMEOUT_US);
}

static void on_job_found(struct rank_discovery *discovery, const struct job *job)
{
    g_autoptr(GError) error = NULL;
    if (has_rank(job, RANK_PRESENT, true) && !tool_daemon_start(discovery->daemon, STDERR_FILENO, &error))
        print_warning("%s", error->message);
    discovery->no_ranks_reason = NULL;
    mpir_events_update(discovery->events, job);
}

static void on_no_ranks(struct rank_discovery *discovery, const char *why)
{
    discovery->no_ranks_reason = g_intern_string(why);
    discovery->events->new_ranks = 0;
}

/* Returns false if the proxy has failed, so that only this node's ranks can be found. */
static bool search_other_nodes(struct rank_discovery *discovery, pid_t leader, gint64 now)
{
    const struct hold_server *hold_server = discovery->events->hold_server;
    if (discovery->proxy.has_failed)
        return false;
    discovery->multinode_since_us = discovery->multinode_since_us ?: now;
    bool is_urgent = proxy_is_required(discovery) || discovery->events->is_attaching;
    bool holds = hold_server->listener >= 0 || hold_server_is_awaited(hold_server->name);
    if (!proxy_is_useful(discovery))
        proxy_client_stop(&discovery->proxy);
    else if (is_urgent || now - discovery->multinode_since_us >= PROXY_DELAY_US)
        return proxy_client_send(&discovery->proxy, leader, holds ? hold_server->name : NULL,
                                 discovery->daemon);
    return true;
}

/* Only the proxy can read which rank MPI gives a process. Returns whether it is still needed for that. */
static bool read_mpi_ranks(struct rank_discovery *discovery, const struct job *job, gint64 now)
{
    const struct mpir_events *events = discovery->events;
    if (discovery->proxy.has_failed)
        return false;
    bool is_incomplete = events->leader.pid && rank_order_is_incomplete(events->rank_order, job);
    discovery->unordered_since_us = is_incomplete ? discovery->unordered_since_us ?: now : 0;
    if (!is_incomplete ||
        (!discovery->is_debugged && now - discovery->unordered_since_us > PROXY_TIMEOUT_US)) {
        proxy_client_stop(&discovery->proxy);
        return false;
    }
    bool is_urgent = discovery->is_debugged || events->is_attaching;
    if (events->hold_server->held_ranks->len == 0 &&
        (is_urgent || now - discovery->unordered_since_us >= PROXY_DELAY_US))
        proxy_client_send(&discovery->proxy, events->leader.pid, NULL, discovery->daemon);
    return true;
}

static void search(struct rank_discovery *discovery, gint64 now)
{
    struct mpir_events *events = discovery->events;
    guint tree_hash = hash_leader_tree(events->leader.pid);
    if (tree_hash && tree_hash == discovery->tree_hash &&
        !(discovery->multinode_since_us && proxy_is_useful(discovery)))
        return;
    g_autoptr(GError) error = NULL;
    SCOPED(job) *job = job_find_multinode(getpid(), &error);
    if (!job || (events->leader.pid && events->leader.pid != mpir_events_leader_of(job))) {
        if (!events->leader.pid) {
            proxy_client_stop(&discovery->proxy);
            discovery->multinode_since_us = discovery->first_rank_us = 0;
        }
        on_no_ranks(discovery, error ? error->message : "another job has begun");
        return;
    }
    discovery->tree_hash = tree_hash;
    if (job->local_job && search_other_nodes(discovery, mpir_events_leader_of(job), now))
        return;
    if (job->ranks->len == 0) {
        on_no_ranks(discovery, "the job has no rank on this machine");
        return;
    }
    /* When attaching, wait for the proxy, so that the first table is already in MPI's order. */
    if (events->is_attaching && !discovery->has_proxy_order && read_mpi_ranks(discovery, job, now)) {
        discovery->tree_hash = 0;
        return;
    }
    guint announced = g_hash_table_size(events->announced);
    on_job_found(discovery, job);
    bool has_changed = events->new_ranks > 0 || g_hash_table_size(events->announced) > announced;
    if (read_mpi_ranks(discovery, job, now) || has_changed || has_rank(job, RANK_PRESENT, false))
        discovery->tree_hash = 0;
}

static gint64 cpu_time_us(void)
{
    return (gint64)clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

/* Searches take at most a tenth of a core at first, and 0.2% once nothing has changed for a long time. */
static void schedule(struct rank_discovery *discovery, gint64 cost_us)
{
    gint64 now = g_get_monotonic_time(), waited_us = now - discovery->events->last_change_us;
    gint64 shortest = MAX(discovery->is_debugged ? DEBUGGED_PAUSE_US : UNDEBUGGED_PAUSE_US, 10 * cost_us);
    gint64 longest = MAX(LONGEST_PAUSE_US, 500 * cost_us);
    /* Each search may try again to log in to a node that has refused. */
    if (discovery->proxy.pid && !proxy_is_required(discovery))
        longest = MAX(longest, PROXY_LONGEST_PAUSE_US);
    discovery->next_search_us = now + CLAMP(waited_us / 8, shortest, longest);
}

int rank_discovery_update(struct rank_discovery *discovery, bool at_once)
{
    gint64 now = g_get_monotonic_time();
    if (at_once || now >= discovery->next_search_us) {
        gint64 before = cpu_time_us();
        if (at_once)
            discovery->tree_hash = 0;
        search(discovery, now);
        schedule(discovery, cpu_time_us() - before);
    }
    return (int)(MAX(discovery->next_search_us - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND) + 1;
}

static bool has_all_ranks(const struct job *job)
{
    return !has_rank(job, RANK_UNREAD, false) && !has_rank(job, RANK_PRESENT, false) &&
           !has_rank(job, RANK_ELSEWHERE, false);
}

static void on_multinode_reply(struct rank_discovery *discovery, const struct job *job, const char *why_none)
{
    gint64 now = g_get_monotonic_time();
    if (job) {
        discovery->first_rank_us = discovery->first_rank_us ?: now;
        on_job_found(discovery, job);
    } else {
        on_no_ranks(discovery, why_none);
    }
    discovery->has_found_all = job && has_all_ranks(job) && discovery->events->new_ranks == 0 &&
                               !rank_order_is_incomplete(discovery->events->rank_order, job);
    if (!job && discovery->is_debugged && !discovery->has_warned &&
        now - discovery->multinode_since_us > ANNOUNCE_TIMEOUT_US) {
        print_warning("the debugger has no ranks yet: %s", why_none);
        discovery->has_warned = true;
    }
    if (!proxy_is_useful(discovery))
        proxy_client_stop(&discovery->proxy);
}

bool rank_discovery_receive(struct rank_discovery *discovery, struct aborting_rank *ret_aborting)
{
    gint64 before = cpu_time_us();
    struct proxy_reply reply;
    if (!proxy_client_receive(&discovery->proxy, discovery->events->rank_order, &reply))
        return false;
    SCOPED(job) *job = reply.job;
    *ret_aborting = reply.aborting;
    if (discovery->multinode_since_us)
        on_multinode_reply(discovery, job, reply.no_ranks_reason);
    else
        discovery->has_proxy_order = true;
    schedule(discovery, cpu_time_us() - before);
    return true;
}
