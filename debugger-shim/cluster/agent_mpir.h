/* What an agent does for an MPIR starter on another node: it holds this node's ranks in MPI_Init, and starts
 * the debugger's tool daemon. */
#pragma once

#include "mpir/proxy_protocol.h"

enum agent_mpir_task {
    AGENT_MPIR_KEEPALIVE,
    AGENT_MPIR_ACCEPT, /* hold the ranks that have arrived */
    AGENT_MPIR_RELEASE, /* let those go that were accepted */
};

/* The task, the seconds after which the agent exits unless it gets another, and the starter's request. */
#define AGENT_MPIR_REQUEST "(uu@" PROXY_REQUEST_TYPE ")"
#define AGENT_MPIR_REQUEST_TYPE "(uu" PROXY_REQUEST_TYPE ")"

/* The pid and struct hold_request of each held rank, the pids that will never be held, and text to print. */
#define AGENT_MPIR_RESULT_TYPE "(a(iii)aiay)"

/* Only an agent that stays for further requests may call this. */
void agent_mpir_init(void);

/* `ranks` is this node's array of struct job_rank. Returns a floating value, or NULL without
 * agent_mpir_init(). */
GVariant *agent_mpir_handle(GVariant *request, const GArray *ranks);
