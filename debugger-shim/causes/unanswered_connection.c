/* The kernel shows that a TCP connection between two of the job's processes gets no answer. Messages that are
 * lost in it make a correct program look wrong, so this replaces what the ranks' calls suggest. */
#include "diagnose/cause_search.h"
#include "diagnose/network.h"
#include "report/environment.h"

/* A rank that has ended or is outside MPI accepts no connections, so it may be why one gets no answer. */
static bool outweighs_network(const struct wait_state *state, const struct finding *finding)
{
    return finding->proven || finding->error || finding->cause == CAUSE_RANK_EXITED ||
           finding->cause == CAUSE_OUTSIDE_MPI ||
           state->ranks[rankset_first(finding->culprits)].activity == ACTIVITY_UNREAD;
}

void find_unanswered_connection(struct cause_search *search)
{
    g_autoptr(GArray) unanswered = network_unanswered(search->state->snapshot);
    if (unanswered->len == 0 || outweighs_network(search->state, search->best))
        return;
    g_autoptr(rankset) waiting = rankset_new();
    FOR_EACH_RANK (rank, search->root)
        if (search->state->ranks[rank].waits->len > 0 &&
            !snapshot_rank(search->state->snapshot, rank)->progressed)
            rankset_add(waiting, rank);
    if (waiting->len > 0)
        search_blame_ranks(search, waiting);
}

static const char *interface_option(enum network_layer layer)
{
    static const char *const options[] = {
        [NETWORK_UNKNOWN] = "your MPI's option for the network interface",
        [NETWORK_OPENMPI_TCP] = "`mpirun --mca btl_tcp_if_include NAME`",
        [NETWORK_UCX] = "UCX_NET_DEVICES=NAME",
        [NETWORK_LIBFABRIC] = "FI_TCP_IFACE=NAME and FI_SOCKETS_IFACE=NAME",
        [NETWORK_MPICH] = "`mpiexec -iface NAME` for MPICH's ch3, or FI_TCP_IFACE=NAME for its ch4",
        [NETWORK_OPENMPI_DAEMON] = "`mpirun --mca oob_tcp_if_include NAME`",
        [NETWORK_HYDRA_DAEMON] = "`mpiexec -iface NAME`",
    };
    return options[layer];
}

/* A connection that was made once shows that its interface can work. */
static const char *network_help(struct formatter *fmt, const struct connection *connection)
{
    const char *others = connection->other_interfaces
                             ? fmt_printf(fmt, " (this node also has %s)", connection->other_interfaces)
                             : "";
    const char *option = interface_option(connection->layer);
    if (connection->is_connecting)
        return fmt_printf(fmt,
                          "if %s is the wrong network, pick another with %s%s; otherwise look for a "
                          "firewall, or a link that is down",
                          connection->interface ?: "this", option, others);
    return fmt_printf(fmt,
                      "look for a link or node that is down, or MTUs that differ; the job may go on once "
                      "that is repaired. To use another network, pick it with %s%s",
                      option, others);
}

struct explanation explain_unanswered_connection(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(GArray) unanswered = network_unanswered(fmt->state->snapshot);
    const struct connection *connection = g_array_index(unanswered, struct rank_connection, 0).connection;
    const rankset *stuck = finding->culprits;
    return (struct explanation){
        fmt_printf(fmt, "%s %s in %s for the network: %s %s %s", fmt_ranks(fmt, stuck),
                   fmt_plural(stuck, "waits", "wait"), fmt_calls(fmt, stuck),
                   connection->is_connecting ? "a connection to" : "data for",
                   fmt_connection_end(fmt, connection, false),
                   connection->is_connecting ? "gets no answer" : "is not acknowledged"),
        network_help(fmt, connection),
    };
}
