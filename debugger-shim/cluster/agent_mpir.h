/* An agent's work for a starter on another node: it keeps the gate here, and starts the debugger's daemon. */
#pragma once

#include "mpir/proxy_protocol.h"

enum agent_mpir_task {
    AGENT_MPIR_KEEPALIVE, /* only renews the lease */
    AGENT_MPIR_ACCEPT,
    AGENT_MPIR_RELEASE, /* those who have been admitted */
};

/* The task; the seconds after which a porter that has heard nothing more ends; the scout's orders. */
#define AGENT_MPIR_REQUEST "(uu@" PROXY_REQUEST_TYPE ")"
#define AGENT_MPIR_REQUEST_TYPE "(uu" PROXY_REQUEST_TYPE ")"

/* The visitors, each a pid and a gate_visit; the ranks that will never be among them; what is to be printed.
 */
#define AGENT_MPIR_RESULT_TYPE "(a(iii)aiay)"

/* Only an agent that stays for further questions can be a porter. */
void agent_mpir_init(void);

/* `ranks` has this node's, as struct job_rank. The answer is floating, or NULL from one who is no porter. */
GVariant *agent_mpir_handle(GVariant *request, const GArray *ranks);
