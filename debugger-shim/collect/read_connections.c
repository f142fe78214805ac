#include "collect/read_connections.h"

#include "collect/mpi_names.h"
#include "collect/resources/node_index.h"
#include "common/socket_table.h"
#include "mpir/launchers/launcher.h"
#include "snapshot/environment.h"

#include <netinet/tcp.h>

enum { MAX_CONNECTIONS = 8, MAX_PORTS = 64, LISTED_INTERFACES = 4 };

/* A healthy network loses a packet now and then. A peer that is not reading answers the probes of its full
 * window, though it may skip those that come within half a second. */
enum { MIN_RETRANSMITS = 2, MIN_UNANSWERED_PROBES = 3 };

/* The first request to connect is repeated only after a second. */
static bool is_unanswered(const struct tcp_socket *socket)
{
    if (socket->state == TCP_SYN_SENT)
        return socket->retransmits > 0;
    return socket->state != TCP_LISTEN && socket->unacknowledged_bytes > 0 &&
           (socket->retransmits >= MIN_RETRANSMITS || socket->unanswered_probes >= MIN_UNANSWERED_PROBES);
}

static bool has_frame_in(const struct rank *rank, const char *library)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        for (size_t i = 0; thread->stack && i < thread->stack->depth; i++)
            if (strstr(thread->stack->frames[i]->module ?: "", library))
                return true;
    return false;
}

/* An MPI loads libraries that it does not use. UCX has a thread of its own while it is in use. */
static enum network_layer layer_of_rank(const struct rank_reading *reading)
{
    struct rank *rank = reading->rank;
    mpi_names_read_library(rank, reading->process);
    if (has_frame_in(rank, "libucs"))
        return NETWORK_UCX;
    if (g_strcmp0(rank->mpi_name, "Open MPI") == 0)
        return mpi_names_has_loaded(reading->process, "mca_mtl_ofi") || has_frame_in(rank, "libfabric")
                   ? NETWORK_LIBFABRIC
                   : NETWORK_OPENMPI_TCP;
    if (mpi_names_has_loaded(reading->process, "libfabric"))
        return NETWORK_LIBFABRIC;
    return rank->mpi_name ? NETWORK_MPICH : NETWORK_UNKNOWN;
}

static enum network_layer layer_of_daemon(struct proc *daemon)
{
    const char *name = launcher_of(daemon, NULL)->name;
    return g_str_equal(name, "openmpi") ? NETWORK_OPENMPI_DAEMON
           : g_str_equal(name, "hydra") ? NETWORK_HYDRA_DAEMON
                                        : NETWORK_UNKNOWN;
}

static const char *other_interfaces(pid_t pid, const char *interface)
{
    g_auto(GStrv) names = socket_table_interfaces(pid);
    g_autoptr(GString) list = g_string_new(NULL);
    int count = 0;
    for (char **name = names; *name; name++)
        if (g_strcmp0(*name, interface) != 0 && count++ <= LISTED_INTERFACES)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   count > LISTED_INTERFACES ? "..." : *name);
    return list->len ? g_intern_string(list->str) : NULL;
}

static bool listens_on(const GArray *sockets, int port)
{
    FOR_EACH (const struct tcp_socket, socket, sockets)
        if (socket->state == TCP_LISTEN && socket->local.port == port)
            return true;
    return false;
}

static struct connection describe(pid_t pid, const GArray *sockets, const struct tcp_socket *socket)
{
    g_autofree char *address = socket_address_host(&socket->remote),
                    *interface = socket_address_interface(pid, &socket->local);
    bool is_connecting = socket->state == TCP_SYN_SENT;
    return (struct connection){ .is_connecting = is_connecting,
                                .is_accepted = listens_on(sockets, socket->local.port),
                                .address = g_intern_string(address),
                                .port = socket->remote.port,
                                .interface = g_intern_string(interface),
                                .other_interfaces = other_interfaces(pid, interface),
                                .bytes = is_connecting ? 0 : socket->unacknowledged_bytes,
                                .retries = MAX(socket->retransmits, socket->unanswered_probes) };
}

static void append(GArray **rows, const void *row, size_t size)
{
    *rows = g_array_append_vals(*rows ?: g_array_new(FALSE, FALSE, size), row, 1);
}

static GArray *sockets_of(struct node_index *node, pid_t pid)
{
    return socket_table_of_process(node_index_sockets(node, pid), pid);
}

static void add_ports(struct rank *rank, const GArray *sockets)
{
    int count = 0;
    FOR_EACH (const struct tcp_socket, socket, sockets)
        if (socket->state == TCP_LISTEN && count++ < MAX_PORTS)
            append(&rank->ports, &(struct listening_port){ socket->local.port },
                   sizeof(struct listening_port));
}

/* `daemon` is NULL for the rank's own sockets. Its connection to its daemon is no part of MPI's transport. */
static void add_sockets(const struct rank_reading *reading, struct proc *daemon, const GArray *sockets,
                        const GArray *daemon_sockets)
{
    struct rank *rank = reading->rank;
    add_ports(rank, sockets);
    int count = 0;
    FOR_EACH (const struct tcp_socket, socket, sockets) {
        if (!is_unanswered(socket) || count++ >= MAX_CONNECTIONS)
            continue;
        struct connection connection = describe(daemon ? daemon->live_tid : rank->id.pid, sockets, socket);
        connection.daemon = daemon ? g_intern_string(daemon->name) : NULL;
        if (daemon || !listens_on(daemon_sockets, connection.port))
            connection.layer = daemon ? layer_of_daemon(daemon) : layer_of_rank(reading);
        append(&rank->connections, &connection, sizeof connection);
    }
}

/* MPI_Init and MPI_Finalize communicate through the daemons, so the first rank of each gets its sockets. */
void read_connections(const GArray *readings)
{
    SCOPED(node_index) *node = node_index_new();
    g_autoptr(GHashTable) by_daemon = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    SCOPED(proc_table) *procs = proc_table_new();
    FOR_EACH (const struct rank_reading, reading, readings) {
        struct rank *rank = reading->rank;
        if (rank->presence != RANK_PRESENT)
            continue;
        struct proc *daemon = launcher_process_above(proc_get(procs, rank->id.pid));
        bool is_first = daemon && !daemon->denied && !g_hash_table_contains(by_daemon, daemon);
        if (is_first)
            g_hash_table_insert(by_daemon, daemon, sockets_of(node, daemon->live_tid));
        g_autoptr(GArray) sockets = sockets_of(node, rank->id.pid);
        add_sockets(reading, NULL, sockets, g_hash_table_lookup(by_daemon, daemon));
        if (is_first)
            add_sockets(reading, daemon, g_hash_table_lookup(by_daemon, daemon), NULL);
    }
}
