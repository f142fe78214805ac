#include "diagnose/network.h"

static GHashTable *listening_ports(const struct snapshot *snapshot)
{
    GHashTable *ports = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        FOR_EACH (const struct listening_port, listening, rank->ports)
            g_hash_table_add(ports, GINT_TO_POINTER(listening->port));
    return ports;
}

GArray *network_unanswered(const struct snapshot *snapshot)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct rank_connection));
    g_autoptr(GHashTable) ports = NULL;
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        FOR_EACH (const struct connection, connection, snapshot_rank(snapshot, rank)->connections) {
            ports = ports ?: listening_ports(snapshot);
            if (connection->address && (connection->daemon || connection->is_accepted ||
                                        g_hash_table_contains(ports, GINT_TO_POINTER(connection->port))))
                g_array_append_vals(found, (&(struct rank_connection){ rank, connection }), 1);
        }
    }
    return found;
}
