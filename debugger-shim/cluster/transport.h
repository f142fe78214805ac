/* The commands that start agents on other nodes: a remote shell, srun, or the job's mpiexec. */
#pragma once

#include "cluster/remote_options.h"
#include "mpir/launchers/local_job.h"

/* What the steps of our agents are called in Slurm's lists. */
#define AGENT_STEP_NAME "mpiwhy-agent"

/* A shell serves one node. The others serve many, and only srun passes its input to all of them. */
enum transport_kind { TRANSPORT_SHELL, TRANSPORT_SCHEDULER, TRANSPORT_MPIEXEC, TRANSPORT_AUTOMATIC };

/* The way to one node. */
struct route {
    const char *host; /* interned */
    enum transport_kind transport_kind;
    GStrv shell; /* for TRANSPORT_SHELL; NULL for the default */
    const char *allocation; /* for TRANSPORT_SCHEDULER; interned. A job's id, or JOB+COMPONENT */
};

struct transport;

/* `here` is NULL when the job has nothing on this machine. */
struct transport *transport_new(const struct remote_options *remote, const struct local_job *here,
                                GError **error);
void transport_free(struct transport *transport);

/* To a node of a Slurm job, whose id is `allocation`, or else along a lead. The caller frees the `shell`. */
struct route transport_route(struct transport *transport, const struct remote_host *lead,
                             const char *allocation);

/* NULL, or why the node cannot be reached so. */
const char *transport_refusal(const struct transport *transport, const struct route *route);

/* Runs `mpiwhy ARGUMENTS` on the hosts, which all take the route's way. The caller frees both results. */
GStrv transport_command(const struct transport *transport, const struct route *route, GStrv hosts,
                        const char *const *arguments);
GStrv transport_environment(const struct transport *transport, enum transport_kind transport_kind);

const char *transport_agent(const struct transport *transport);
