/* The agents on a job's other nodes. They are all asked one question, side by side, and each has a deadline.
 */
#pragma once

#include "cluster/transport.h"

struct node {
    struct route route;
    const char *silence; /* interned; why it has not answered, or NULL */
    GBytes *answer; /* in this round, or NULL */
    void *data; /* the caller's */
};

struct fleet;

/* Takes over the transport. */
struct fleet *fleet_new(struct transport *transport, const struct reach_options *reach);
void fleet_free(struct fleet *fleet);

/* Takes over the route. The node joins the current round. */
struct node *fleet_add(struct fleet *fleet, struct route route);

/* The node is asked nothing more. */
void fleet_dismiss(struct node *node);

/* Counts a node as silent, whose answer was of no use. */
void fleet_reject(struct node *node, const char *why);

/* Begins a round. Silent nodes are not waited for. Now and then they are asked `probe`, and if they answer
 * that, they take part in later rounds. `patience` multiplies the timeout. */
void fleet_ask(struct fleet *fleet, GVariant *question, GVariant *probe, int patience);

/* Waits for a node to answer. NULL when each has answered or is silent. */
struct node *fleet_next(struct fleet *fleet);
