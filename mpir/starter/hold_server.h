/* The listener's side of the gate. */
#pragma once

#include "mpir/hold_protocol.h"

#include <glib.h>

struct held_rank {
    pid_t pid;
    int connection;
    struct hold_request request;
};

struct hold_server {
    const char *name; /* NULL for a job that was given none */
    int listener; /* readable when a rank has arrived; -1 while ranks pass freely */
    guint64 since_ticks; /* when it began to listen, as a process's start is counted */
    GArray *held_ranks; /* of struct held_rank: the ranks that are held */
};

void hold_server_init(struct hold_server *server, const char *name);

/* Begins or ceases to hold the ranks that arrive. Ceasing lets all go. */
void hold_server_set_enabled(struct hold_server *server, bool enabled);

/* Adds the ranks that have arrived to the visitors. */
void hold_server_accept(struct hold_server *server);

bool hold_server_is_holding(const struct hold_server *server, pid_t pid);

/* Whether a rank that is not held would be, on its way into MPI_Init. */
bool hold_server_expects(const struct hold_server *server, pid_t pid);

/* Whether ranks on other nodes wait until somebody listens there. */
static inline bool hold_server_is_awaited(const char *name)
{
    return name && strstr(name, HOLD_HOST_MARK);
}

/* Lets the visitors go. Later ones are held again. */
void hold_server_release(struct hold_server *server);
