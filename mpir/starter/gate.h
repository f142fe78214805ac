/* The listener's side of the gate. */
#pragma once

#include "mpir/gate_protocol.h"

#include <glib.h>

struct visitor {
    pid_t pid;
    int connection;
    struct gate_visit visit;
};

struct gate {
    const char *name; /* NULL for a job that was given none */
    int listener; /* readable when a rank has arrived; -1 while ranks pass freely */
    GArray *visitors; /* of struct visitor: the ranks that are held */
};

void gate_init(struct gate *gate, const char *name);

/* Begins or ceases to hold the ranks that arrive. Ceasing lets all go. */
void gate_set_holding(struct gate *gate, bool holding);

/* Adds the ranks that have arrived to the visitors. */
void gate_admit(struct gate *gate);

bool gate_holds(const struct gate *gate, pid_t pid);

/* Lets the visitors go. Later ones are held again. */
void gate_release(struct gate *gate);
