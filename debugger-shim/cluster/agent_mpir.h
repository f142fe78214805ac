/* An agent's work for a starter on another node: it keeps the gate here, and starts the debugger's daemon. */
#pragma once

#include "mpir/proxy_protocol.h"

enum porter_task {
    PORTER_WAIT, /* only renews the lease */
    PORTER_ADMIT,
    PORTER_RELEASE, /* those who have been admitted */
};

/* The task; the seconds after which a porter that has heard nothing more ends; the scout's orders. */
#define PORTER_QUESTION "(uu@" SCOUT_ORDERS_TYPE ")"
#define PORTER_QUESTION_TYPE "(uu" SCOUT_ORDERS_TYPE ")"

/* The visitors, each a pid and a gate_visit; the ranks that will never be among them; what is to be printed.
 */
#define PORTER_ANSWER_TYPE "(a(iii)aiay)"

/* Only an agent that stays for further questions can be a porter. */
void porter_take_office(void);

/* `ranks` has this node's, as struct job_rank. The answer is floating, or NULL from one who is no porter. */
GVariant *porter_answer(GVariant *question, const GArray *ranks);
