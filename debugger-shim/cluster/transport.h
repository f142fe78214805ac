/* Builds the commands that start agents on other nodes. */
#pragma once

#include "cluster/remote_options.h"
#include "mpir/launchers/local_job.h"

enum transport_kind {
    TRANSPORT_SHELL, /* one command for each node, such as ssh */
    TRANSPORT_SCHEDULER, /* one command for each allocation, which passes its input to all agents */
    TRANSPORT_MPIEXEC, /* the job's own mpiexec. It does not pass its input on, so it runs for each request */
    TRANSPORT_AUTOMATIC,
};

struct transport {
    char *agent_path;
    const char *via; /* as the user gave it, or NULL */
    enum transport_kind via_kind;
    const struct scheduler *via_scheduler;
    bool trusts_all; /* the user gave --trust */
    bool trusts_job; /* that, or the job belongs to the user or to root */
    const char *last_allocation; /* for nodes that were not found through their allocation */

    /* These are NULL unless the launcher runs on this machine and is trusted. */
    GStrv mpiexec, mpiexec_environment;
};

/* `local` is NULL when the job has no process on this machine. */
struct transport *transport_new(const struct remote_options *remote, const struct local_job *local,
                                GError **error);
void transport_free(struct transport *transport);

/* Decides how to reach a node, and sets its `shell` and `allocation` to match. If that transport cannot or
 * must not be used, it sets the node's `unreachable_reason`. */
enum transport_kind transport_choose(struct transport *transport, struct node *node);

/* The command that runs `mpiwhy ARGUMENTS` on `nodes`, which all have the same transport and allocation, and
 * the environment for it. The caller frees both. */
GStrv transport_command(const struct transport *transport, enum transport_kind kind, const GPtrArray *nodes,
                        GStrv arguments);
GStrv transport_environment(const struct transport *transport, enum transport_kind kind,
                            const struct node *node);
