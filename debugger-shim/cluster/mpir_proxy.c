#include "cluster/mpir_proxy.h"

#include "common/error.h"
#include "common/int_socket.h"
#include "common/printable.h"
#include "mpir/hold_protocol.h"

#include "cluster/agent_mpir.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#define HEARTBEAT_MS 1000

struct mpir_proxy {
    pid_t leader;
    const struct remote_options *remote;
    struct live_job *live_job; /* NULL until the job has been found */
    GVariant *orders;
    bool wants_porters;
    bool has_porters; /* one answered the last question */
    bool has_warned;
    bool holds_ranks;
};

static bool needs_porters(GVariant *orders)
{
    g_autofree char *gate_name = NULL;
    guint daemon_serial;
    g_variant_get(orders, PROXY_REQUEST_FORMAT, &gate_name, &daemon_serial, NULL);
    return *gate_name || daemon_serial;
}

/* Between two questions, one silent node can keep us waiting twice. */
static unsigned lease_s(const struct mpir_proxy *proxy)
{
    return (unsigned)(2 * remote_options_timeout(proxy->remote)) + 3;
}

static bool is_porters(GVariant *answer)
{
    return g_variant_is_of_type(answer, G_VARIANT_TYPE(AGENT_MPIR_RESULT_TYPE));
}

static void pass_on_output(void *host, void *answer, void *data)
{
    struct mpir_proxy *proxy = data;
    if (is_porters(answer)) {
        const char *output;
        g_variant_get(answer, "(a*a*^&ay)", NULL, NULL, &output);
        fputs(output, stderr);
        proxy->has_porters = true;
    } else if (!proxy->has_warned && !g_str_equal(host, g_get_host_name())) {
        print_warning(
            "nodes that are reached through mpiexec, such as %s, hold no rank and start no daemon; set "
            "MPIWHY_VIA to a remote shell",
            (const char *)host);
        proxy->has_warned = true;
    }
}

/* Maps each host that has answered to its answer. NULL when there is nobody to ask. */
static GHashTable *ask_porters(struct mpir_proxy *proxy, enum agent_mpir_task task)
{
    if (!proxy->live_job || !proxy->wants_porters)
        return NULL;
    GHashTable *answers = live_job_broadcast(
        proxy->live_job, "porter", g_variant_new(AGENT_MPIR_REQUEST, task, lease_s(proxy), proxy->orders));
    proxy->has_porters = false;
    if (answers)
        g_hash_table_foreach(answers, pass_on_output, proxy);
    return answers;
}

static void tell_porters(struct mpir_proxy *proxy, enum agent_mpir_task task)
{
    GHashTable *answers = proxy->has_porters ? ask_porters(proxy, task) : NULL;
    g_clear_pointer(&answers, g_hash_table_unref);
}

enum standing { STANDING_EXPECTED, STANDING_HELD, STANDING_FREE };

/* Maps pids to their standing. NULL for a node without a porter. */
static GHashTable *read_answer(struct mpir_proxy *proxy, const char *host, GVariant *answer,
                               GVariantBuilder *aborts)
{
    if (!is_porters(answer))
        return NULL;
    g_autoptr(GVariantIter) visitors = NULL, unexpected = NULL;
    g_variant_get(answer, "(a*a*ay)", &visitors, &unexpected, NULL);
    GHashTable *standings = g_hash_table_new(NULL, NULL);
    pid_t pid;
    while (g_variant_iter_next(unexpected, "i", &pid))
        g_hash_table_insert(standings, GINT_TO_POINTER(pid), GINT_TO_POINTER(STANDING_FREE));
    for (struct hold_request visit;
         g_variant_iter_next(visitors, "(iii)", &pid, &visit.event, &visit.error_code);) {
        g_hash_table_insert(standings, GINT_TO_POINTER(pid), GINT_TO_POINTER(STANDING_HELD));
        proxy->holds_ranks = true;
        if (visit.event == HOLD_IN_ABORT)
            g_variant_builder_add(aborts, PROXY_ABORT_FORMAT, host, pid, visit.error_code);
    }
    return standings;
}

static void free_standings(void *standings)
{
    g_clear_pointer(&standings, g_hash_table_unref);
}

/* Maps hosts to what read_answer gives. */
static GHashTable *admit_ranks(struct mpir_proxy *proxy, GVariantBuilder *aborts)
{
    GHashTable *by_host = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_standings);
    g_autoptr(GHashTable) answers = ask_porters(proxy, AGENT_MPIR_ACCEPT);
    if (!answers)
        return by_host;
    GHashTableIter each;
    g_hash_table_iter_init(&each, answers);
    for (void *host, *answer; g_hash_table_iter_next(&each, &host, &answer);)
        g_hash_table_insert(by_host, host, read_answer(proxy, host, answer, aborts));
    return by_host;
}

/* A node that has not answered may be about to. */
static enum standing standing_of(const struct job_rank *rank, GHashTable *standings_by_host)
{
    void *standings;
    if (!g_hash_table_lookup_extended(standings_by_host, rank->id.host, NULL, &standings))
        return STANDING_EXPECTED;
    return standings ? GPOINTER_TO_INT(g_hash_table_lookup(standings, GINT_TO_POINTER(rank->id.pid)))
                     : STANDING_FREE;
}

static void list_ranks(const struct mpir_proxy *proxy, GHashTable *standings_by_host, GVariantBuilder *list)
{
    const struct job *job = live_job_get_job(proxy->live_job);
    for (guint task = 0; task < job->ranks->len; task++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, task);
        struct mpi_rank told = rank_order_get(live_job_rank_order(proxy->live_job), job, task);
        bool was_asked_for = proxy->wants_porters && rank->presence == RANK_ELSEWHERE;
        enum standing standing = was_asked_for ? standing_of(rank, standings_by_host) : STANDING_FREE;
        g_variant_builder_add(list, PROXY_RANK_FORMAT, rank->presence, rank->id.world, rank->id.world_rank,
                              rank->id.parent, rank->id.pid, rank->id.has_mpi || standing == STANDING_HELD,
                              rank->id.host ?: "", rank->id.executable ?: "", standing == STANDING_EXPECTED,
                              told.rank, told.size);
    }
}

static bool find_ranks(struct mpir_proxy *proxy, GError **error)
{
    proxy->live_job = proxy->live_job ?: live_job_open(proxy->leader, proxy->remote, error);
    SCOPED(snapshot) *table = proxy->live_job ? live_job_list_ranks(proxy->live_job, error) : NULL;
    return table;
}

/* Ranks are admitted before they are looked for, so that the report lists each one that is held. */
static GVariant *make_report(struct mpir_proxy *proxy)
{
    GVariantBuilder ranks = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(PROXY_RANKS_TYPE));
    GVariantBuilder aborts = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayii)"));
    if (!proxy->live_job && proxy->wants_porters)
        find_ranks(proxy, NULL);
    g_autoptr(GHashTable) standings = admit_ranks(proxy, &aborts);
    g_autoptr(GError) error = NULL;
    bool found = find_ranks(proxy, &error);
    if (found)
        list_ranks(proxy, standings, &ranks);
    return g_variant_new("(^ayb@a*@a*)", found ? "" : error->message,
                         found && live_job_get_job(proxy->live_job)->size_known,
                         g_variant_builder_end(&ranks), g_variant_builder_end(&aborts));
}

static bool report(struct mpir_proxy *proxy)
{
    g_clear_pointer(&proxy->orders, g_variant_unref);
    proxy->orders = proxy_file_read(PROXY_SHARED_FD, PROXY_REQUEST_TYPE);
    proxy->wants_porters |= needs_porters(proxy->orders);
    return proxy_file_write(PROXY_SHARED_FD, make_report(proxy)) &&
           int_socket_send(STDIN_FILENO, PROXY_FIND_RANKS);
}

static bool serve_once(struct mpir_proxy *proxy)
{
    int message;
    if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, HEARTBEAT_MS) <= 0) {
        tell_porters(proxy, AGENT_MPIR_KEEPALIVE);
        return true;
    }
    if (!int_socket_receive(STDIN_FILENO, &message))
        return false;
    if (message == PROXY_FIND_RANKS)
        return report(proxy);
    if (proxy->holds_ranks)
        tell_porters(proxy, AGENT_MPIR_RELEASE);
    proxy->holds_ranks = false;
    return true;
}

bool mpir_proxy_serve(const char *leader, const struct remote_options *remote, GError **error)
{
    guint64 pid;
    if (!leader || !g_ascii_string_to_unsigned(leader, 10, 1, G_MAXINT, &pid, NULL) ||
        fcntl(PROXY_SHARED_FD, F_GET_SEALS) < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "only mpiwhy-run sends a scout; `mpiwhy ranks` lists a job's ranks");
        return false;
    }
    fcntl(PROXY_SHARED_FD, F_SETFD, FD_CLOEXEC);
    struct mpir_proxy proxy = { .leader = (pid_t)pid, .remote = remote };
    while (serve_once(&proxy))
        continue;
    g_clear_pointer(&proxy.live_job, live_job_free);
    g_clear_pointer(&proxy.orders, g_variant_unref);
    return true;
}
