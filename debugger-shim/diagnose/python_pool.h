/* The ranks of mpi4py.futures wait by polling, and sleep between the polls. Their stacks show that even when
 * they are outside MPI. */
#pragma once

#include "snapshot/snapshot.h"

/* What the user knows such a wait by. */
#define PYTHON_POOL_CALL "mpi4py.futures"

/* Whether the thread is in the loop that waits for tasks or for their results. */
bool python_pool_is_polling(const struct thread *thread);

/* Whether some thread runs the user's code, and does not wait for the pool. That loop may then have nothing
 * to wait for. */
bool python_pool_rank_is_busy(const struct rank *rank);
