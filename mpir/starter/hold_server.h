/* The listener's side of the gate. */
#pragma once

#include "mpir/hold_protocol.h"

#include <glib.h>

struct visitor {
    pid_t pid;
    int connection;
    struct gate_visit visit;
};

struct gate {
    const char *name; /* NULL for a job that was given none */
    int listener; /* readable when a rank has arrived; -1 while ranks pass freely */
    guint64 since_ticks; /* when it began to listen, as a process's start is counted */
    GArray *visitors; /* of struct visitor: the ranks that are held */
};

void gate_init(struct gate *gate, const char *name);

/* Begins or ceases to hold the ranks that arrive. Ceasing lets all go. */
void gate_set_holding(struct gate *gate, bool holding);

/* Adds the ranks that have arrived to the visitors. */
void gate_admit(struct gate *gate);

bool gate_holds(const struct gate *gate, pid_t pid);

/* Whether a rank that is not held would be, on its way into MPI_Init. */
bool gate_expects(const struct gate *gate, pid_t pid);

/* Whether ranks on other nodes wait until somebody listens there. */
static inline bool gate_is_awaited(const char *name)
{
    return name && strstr(name, GATE_HOME_MARK);
}

/* Lets the visitors go. Later ones are held again. */
void gate_release(struct gate *gate);
