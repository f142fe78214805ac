/* Picks out the unanswered connections that are the job's own. A rank may also be trying to reach a database
 * or a web server, which does not keep its MPI calls from completing. */
#pragma once

#include "snapshot/environment.h"

struct rank_connection {
    int rank;
    const struct connection *connection;
};

/* Returns a new array of struct rank_connection, in the order of the ranks. */
GArray *network_unanswered(const struct snapshot *snapshot);
