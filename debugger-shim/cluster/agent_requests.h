/* The requests that an agent handles for its node. The node that sends them handles them in-process. */
#pragma once

#include "cluster/agent_mpir.h"
#include "cluster/node_reply.h"
#include "collect/collect.h"

/* Every reply lists the job's ranks on the node. The comments give the arguments and the further result. */
enum agent_method {
    AGENT_FIND_RANKS,
    AGENT_FIND_JOBS, /* returns the pairs of a scheduler's find_mpi_jobs() for the request's job key */
    AGENT_INSPECT, /* takes agent_requests_inspect_arguments(), and returns a part as in snapshot/wire.h */
    AGENT_READ_MPI_RANKS, /* takes whether to read MPI libraries and whether to trust them, and returns the
                             pid and struct mpi_rank of each process */
    AGENT_LEARN, /* takes whether to trust, and returns whether it worked with the path or the error */
    AGENT_SIGNAL, /* takes the world table and the signal, and returns the error if there is one */
    AGENT_MPIR, /* see cluster/agent_mpir.h */
    AGENT_READ_ENDED_RANKS, /* see collect/ended_ranks.h */
};

/* A request is the method, the job's key and the arguments. */
#define REQUEST_TYPE "(usv)"

struct agent_context;

/* `launcher_pid` is 0 unless the job's launcher is known to run on this machine. */
struct agent_context *agent_context_new(struct rank_cache *rank_cache, pid_t launcher_pid);
void agent_context_free(struct agent_context *context);
DEFINE_SCOPED(agent_context)

/* `arguments` is floating, or NULL for none. */
GVariant *agent_requests_new(enum agent_method method, const char *job_key, GVariant *arguments);

/* Returns a floating value. */
GVariant *agent_requests_inspect_arguments(GVariant *world_table, const struct collect_options *options);

/* Returns the reply for node_reply_parse(). */
GBytes *agent_requests_handle(struct agent_context *context, GVariant *request);

/* Whether a result has the method's type. One that means "nothing" does not. */
bool agent_requests_is_result(enum agent_method method, GVariant *result);

/* A hash of the types of all requests and replies, which is part of the agent's version. */
guint agent_requests_fingerprint(void);
