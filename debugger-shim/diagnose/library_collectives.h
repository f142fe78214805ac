/* A library makes a collective call, such as mpi4py's allreduce or PETSc's MatMult, of messages on a private
 * communicator. The causes and the reports see one collective in their place. The proof of deadlock still
 * goes by the messages, which a wait keeps as its `mpi_deps`. */
#pragma once

#include "diagnose/wait_state.h"

void library_collectives_replace_messages(struct wait_state *state);
