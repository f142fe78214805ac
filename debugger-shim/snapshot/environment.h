/* What a snapshot knows of a job's surroundings: its network, and what is left of ranks that have ended.
 * Strings are interned. */
#pragma once

#include "snapshot/snapshot.h"

/* What has made a connection, which decides the option that picks another network. */
enum network_layer {
    NETWORK_UNKNOWN,
    NETWORK_OPENMPI_TCP,
    NETWORK_UCX,
    NETWORK_LIBFABRIC,
    NETWORK_MPICH, /* ch3, or ch4 with a libfabric that is linked into it */
    NETWORK_OPENMPI_DAEMON,
    NETWORK_HYDRA_DAEMON,
};

/* A TCP connection of a rank, or of its daemon, whose other end does not answer. */
struct connection {
    bool is_connecting; /* otherwise it has been made, and data is not acknowledged */
    bool is_accepted; /* the other end made it */
    const char *address; /* of the other end, as is the port */
    int port;
    const char *interface; /* NULL when unknown */
    const char *other_interfaces; /* of the node, as "eth0, ib0"; NULL for none */
    uint64_t bytes; /* not acknowledged */
    int retries;
    enum network_layer layer;
    const char *daemon; /* its name; NULL if the connection is the rank's own */
};

/* A port on which a rank or its daemon accepts connections. */
struct listening_port {
    int port;
};

/* A process that a rank has left behind, and that keeps the launcher from ending. */
struct leftover {
    const char *host; /* NULL in a job on one node */
    pid_t pid;
    int rank; /* the one that started it; -1 when unknown */
    const char *command;
    const char *holds; /* such as "standard output and standard error" */
    bool is_fork; /* it has run no other program since it was forked */
};

/* How many processes the kernel has killed for lack of memory in the job's cgroup on one node. The cgroup may
 * be older than the job. */
struct oom_kills {
    const char *host; /* NULL in a job on one node */
    uint64_t count;
};
