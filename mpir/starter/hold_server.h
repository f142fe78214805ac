/* The server that holds one node's ranks in MPI_Init and MPI_Abort. mpir/hold_protocol.h explains how. */
#pragma once

#include "mpir/hold_protocol.h"

#include <glib.h>

struct held_rank {
    pid_t pid;
    int connection;
    struct hold_request request;
};

struct hold_server {
    const char *name; /* of the socket; NULL for a job that was given none */
    int listener; /* readable when a rank has connected; -1 while the server is disabled */
    guint64 since_ticks; /* when it began to listen, on the clock of a process's start time */
    GArray *held_ranks;
};

void hold_server_init(struct hold_server *server, const char *name);

/* Starts or stops holding the ranks that connect. Stopping releases all of them. */
void hold_server_set_enabled(struct hold_server *server, bool enabled);

/* Adds the ranks that have connected to `held_ranks`. */
void hold_server_accept(struct hold_server *server);

bool hold_server_is_holding(const struct hold_server *server, pid_t pid);

/* Whether a rank that is not held yet will be, when it reaches MPI_Init. */
bool hold_server_expects(const struct hold_server *server, pid_t pid);

/* Whether a socket's name tells ranks on other nodes to wait until a server listens there. */
static inline bool hold_server_is_awaited(const char *name)
{
    return name && strstr(name, HOLD_HOST_MARK);
}

/* Releases the held ranks. Those that connect later are held again. */
void hold_server_release(struct hold_server *server);
