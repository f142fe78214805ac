#include "cluster/mpir_proxy.h"

#include "cluster/agent_requests.h"
#include "common/error.h"
#include "common/hash3.h"
#include "common/int_socket.h"
#include "common/printable.h"
#include "mpir/hold_protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

enum { KEEPALIVE_INTERVAL_MS = 1000 };

struct mpir_proxy {
    pid_t leader;
    const struct remote_options *remote;
    struct live_job *live_job; /* NULL until the job has been found */
    GVariant *request; /* the starter's latest */
    bool needs_agents; /* the starter has asked to hold ranks or to start a tool daemon */
    bool has_agents; /* some agent handled the last task */
    bool has_warned;
    bool holds_ranks;
};

enum hold_state { HOLD_EXPECTED, HOLD_ACTIVE, HOLD_NEVER };

static void print_agent_output(void *host, void *result, void *data)
{
    struct mpir_proxy *proxy = data;
    if (result) {
        const char *output;
        g_variant_get(result, "(a*a*^&ay)", NULL, NULL, &output);
        fputs(output, stderr);
        proxy->has_agents = true;
    } else if (!proxy->has_warned && !g_str_equal(host, g_get_host_name())) {
        print_warning(
            "nodes that are reached through mpiexec, such as %s, hold no rank and start no daemon; set "
            "MPIWHY_VIA to a remote shell",
            (const char *)host);
        proxy->has_warned = true;
    }
}

/* Returns the results as live_job_broadcast() does, or NULL if there is no agent to ask. */
static GHashTable *send_task(struct mpir_proxy *proxy, enum agent_mpir_task task)
{
    if (!proxy->live_job || !proxy->needs_agents)
        return NULL;
    /* Between two tasks, one unreachable node can make us wait for two timeouts. */
    unsigned timeout_s = (unsigned)(2 * remote_options_timeout(proxy->remote)) + 3;
    GHashTable *results = live_job_broadcast(
        proxy->live_job, AGENT_MPIR, g_variant_new(AGENT_MPIR_REQUEST, task, timeout_s, proxy->request));
    proxy->has_agents = false;
    if (results)
        g_hash_table_foreach(results, print_agent_output, proxy);
    return results;
}

static void set_state(GHashTable *states, const char *host, pid_t pid, enum hold_state state)
{
    hash3_set(states, (uintptr_t)host, pid, 0, GINT_TO_POINTER(state));
}

/* Returns an enum hold_state for each interned host and pid. Pid 0 stands for all ranks of a node whose agent
 * cannot hold any. Any other rank is still expected, since its node may be about to reply. */
static GHashTable *accept_ranks(struct mpir_proxy *proxy, GVariantBuilder *aborts)
{
    GHashTable *states = hash3_new(NULL), *results = send_task(proxy, AGENT_MPIR_ACCEPT);
    g_autoptr(GList) hosts = results ? g_hash_table_get_keys(results) : NULL;
    for (const GList *host = hosts; host; host = host->next) {
        GVariant *result = g_hash_table_lookup(results, host->data);
        if (!result) {
            set_state(states, host->data, 0, HOLD_NEVER);
            continue;
        }
        g_autoptr(GVariantIter) held = NULL, never_held = NULL;
        g_variant_get(result, "(a*a*ay)", &held, &never_held, NULL);
        pid_t pid;
        while (g_variant_iter_next(never_held, "i", &pid))
            set_state(states, host->data, pid, HOLD_NEVER);
        for (struct hold_request hold;
             g_variant_iter_next(held, "(iii)", &pid, &hold.event, &hold.error_code);) {
            set_state(states, host->data, pid, HOLD_ACTIVE);
            proxy->holds_ranks = true;
            if (hold.event == HOLD_IN_ABORT)
                g_variant_builder_add(aborts, PROXY_ABORT_FORMAT, host->data, pid, hold.error_code);
        }
    }
    return states;
}

static enum hold_state hold_state_of(const struct mpir_proxy *proxy, GHashTable *states,
                                     const struct job_rank *rank)
{
    if (!proxy->needs_agents || rank->presence != RANK_ELSEWHERE)
        return HOLD_NEVER;
    uintptr_t host = (uintptr_t)rank->id.host;
    return GPOINTER_TO_INT(hash3_get(states, host, rank->id.pid, 0) ?: hash3_get(states, host, 0, 0));
}

static void list_ranks(const struct mpir_proxy *proxy, GHashTable *states, GVariantBuilder *list)
{
    const struct job *job = live_job_get_job(proxy->live_job);
    for (guint task = 0; task < job->ranks->len; task++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, task);
        struct mpi_rank mpi_rank = rank_order_get(live_job_rank_order(proxy->live_job), job, task);
        enum hold_state state = hold_state_of(proxy, states, rank);
        g_variant_builder_add(list, PROXY_RANK_FORMAT, rank->presence, rank->id.world, rank->id.world_rank,
                              rank->id.parent, rank->id.pid, rank->id.has_mpi || state == HOLD_ACTIVE,
                              rank->id.host ?: "", rank->id.executable ?: "", state == HOLD_EXPECTED,
                              mpi_rank.rank, mpi_rank.size);
    }
}

static bool find_ranks(struct mpir_proxy *proxy, GError **error)
{
    proxy->live_job = proxy->live_job ?: live_job_open(proxy->leader, proxy->remote, error);
    SCOPED(snapshot) *table = proxy->live_job ? live_job_list_ranks(proxy->live_job, error) : NULL;
    return table;
}

/* Ranks are accepted before they are searched for, so that the reply lists every rank that is held. */
static GVariant *make_reply(struct mpir_proxy *proxy)
{
    GVariantBuilder ranks = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(PROXY_RANKS_TYPE));
    GVariantBuilder aborts = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayii)"));
    if (!proxy->live_job && proxy->needs_agents)
        find_ranks(proxy, NULL);
    g_autoptr(GHashTable) states = accept_ranks(proxy, &aborts);
    g_autoptr(GError) error = NULL;
    bool found = find_ranks(proxy, &error);
    if (found)
        list_ranks(proxy, states, &ranks);
    return g_variant_new("(^ayb@a*@a*)", found ? "" : error->message,
                         found && live_job_get_job(proxy->live_job)->size_known,
                         g_variant_builder_end(&ranks), g_variant_builder_end(&aborts));
}

static bool handle_find_ranks(struct mpir_proxy *proxy)
{
    g_clear_pointer(&proxy->request, g_variant_unref);
    proxy->request = proxy_file_read(PROXY_SHARED_FD, PROXY_REQUEST_TYPE);
    g_autofree char *hold_name = NULL;
    guint daemon_serial;
    g_variant_get(proxy->request, PROXY_REQUEST_FORMAT, &hold_name, &daemon_serial, NULL);
    proxy->needs_agents |= *hold_name || daemon_serial;
    return proxy_file_write(PROXY_SHARED_FD, make_reply(proxy)) &&
           int_socket_send(STDIN_FILENO, PROXY_FIND_RANKS);
}

static bool serve_once(struct mpir_proxy *proxy)
{
    int message;
    if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, KEEPALIVE_INTERVAL_MS) <= 0) {
        if (proxy->has_agents)
            send_task(proxy, AGENT_MPIR_KEEPALIVE);
        return true;
    }
    if (!int_socket_receive(STDIN_FILENO, &message))
        return false;
    if (message == PROXY_FIND_RANKS)
        return handle_find_ranks(proxy);
    if (proxy->has_agents && proxy->holds_ranks)
        send_task(proxy, AGENT_MPIR_RELEASE);
    proxy->holds_ranks = false;
    return true;
}

bool mpir_proxy_serve(const char *leader, const struct remote_options *remote, GError **error)
{
    guint64 pid;
    if (!leader || !g_ascii_string_to_unsigned(leader, 10, 1, G_MAXINT, &pid, NULL) ||
        fcntl(PROXY_SHARED_FD, F_GET_SEALS) < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "only mpiwhy-run can use this command; `mpiwhy ranks` lists a job's ranks");
        return false;
    }
    fcntl(PROXY_SHARED_FD, F_SETFD, FD_CLOEXEC);
    struct mpir_proxy proxy = { .leader = (pid_t)pid, .remote = remote };
    while (serve_once(&proxy))
        continue;
    g_clear_pointer(&proxy.live_job, live_job_free);
    g_clear_pointer(&proxy.request, g_variant_unref);
    return true;
}
