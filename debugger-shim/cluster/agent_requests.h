/* Answers questions about a job's ranks on one node: in an agent, and in-process for the node that asks. */
#pragma once

#include "cluster/agent_mpir.h"
#include "cluster/node_reply.h"
#include "collect/collect.h"

/* A verb, the job's key, and the verb's arguments. */
#define REQUEST_TYPE "(ssv)"
/* What tells the machine from all others, its name, its account of the job, and the verb's result. */
#define REPLY_TYPE "(say" LOCAL_JOB_TYPE "v)"

/* The process table's worlds, in order: the id (empty if no node may fill it), twin, number and size. */
#define WORLD_TABLE_TYPE "a(ayiii)"
#define INSPECT_ARGUMENTS_TYPE "(" WORLD_TABLE_TYPE "ia(ii)aybt)"
#define SIGNAL_ARGUMENTS_TYPE "(" WORLD_TABLE_TYPE "i)"
#define PROTOCOL_TYPES \
    REQUEST_TYPE REPLY_TYPE INSPECT_ARGUMENTS_TYPE SIGNAL_ARGUMENTS_TYPE AGENT_MPIR_REQUEST_TYPE \
        AGENT_MPIR_RESULT_TYPE

/*
 * find                                      nothing
 * look    agent_requests_inspect_arguments()             a part, as in snapshot/wire.h (ay)
 * ranks   whether to read MPI libraries,    for each process, its pid and its struct mpi_rank (a(iii))
 *         and to trust (bb)
 * learn   whether to trust (b)              whether it worked, and the path or the error (bay)
 * signal  the layout and its number         why a rank could not be signalled (ay), or nothing
 * within  a Slurm job or step (s)           the keys of the MPI jobs in it, and a step of each (a(ss))
 * porter  as in cluster/agent_mpir.h              likewise
 */

struct agent_context;

/* `launcher_pid` is 0 unless the job's launcher is known to run here. */
struct agent_context *agent_context_new(struct rank_cache *rank_cache, pid_t launcher_pid);
void agent_context_free(struct agent_context *context);
DEFINE_SCOPED(agent_context)

GVariant *agent_requests_handle(struct agent_context *context, GVariant *request);

/* Floating. */
GVariant *agent_requests_inspect_arguments(GVariant *world_table, const struct collect_options *options);
