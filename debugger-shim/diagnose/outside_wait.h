/* Follows the wait of a rank outside MPI to whoever holds it up, and says whether time alone could end it.
 * This chooses a report's words. It proves no deadlock: a signal may end any of these waits. */
#pragma once

#include "diagnose/finding.h"
#include "diagnose/wait_state.h"
#include "snapshot/resource.h"

/* Why a wait has not ended, in rising order of how much that explains. */
enum wait_reason {
    REASON_MAY_BE_SLOW,
    REASON_TEAM_WAITS, /* every OpenMP thread was seen waiting, though perhaps not at one moment */
    REASON_NEEDS_PEER, /* no process has come to the other end of a FIFO or a socket */
    REASON_NEEDS_INPUT,
    REASON_NO_THREAD_LEFT, /* only another thread could end the wait, and none can run */
    REASON_HOLDER_IN_MPI,
    REASON_CHILD_WAITS_FOR_RANK,
    REASON_HOLDER_HAS_ENDED,
    REASON_CYCLE, /* threads or ranks each hold what the next one waits for */
    REASON_HOLDS_IT_ITSELF,
    REASON_INTERRUPTED_HOLDER, /* a signal's handler needs a lock of the code that it interrupted */
};

struct rank_thread {
    int rank;
    const struct thread *thread; /* NULL for none */
};

struct outside_wait {
    struct rank_thread waiter;
    const struct resource *resource; /* NULL when it is busy, or when that is unknown */
    enum wait_reason reason;
    struct rank_thread last; /* where the chain of holders ends */
    const struct resource *last_resource; /* the last one in that chain; NULL only if `resource` is */
};

struct outside_wait outside_wait_of_thread(const struct wait_state *state, struct rank_thread waiter);

/* Returns the wait that tells the most among those of the ranks. The set must not be empty. */
struct outside_wait outside_wait_among(const struct wait_state *state, const rankset *ranks);

/* Returns the thread that holds it. If a whole rank does, it is the thread that says most about that rank. */
struct rank_thread outside_wait_holder(const struct wait_state *state, const struct resource *resource);

/* Whether the thread is at a prompt of Python's debugger. */
bool outside_wait_is_pdb(const struct thread *thread, const struct resource *resource);

/* Whether the others are past MPI_Init, but of this rank there is only a wrapper, such as a script. */
bool outside_wait_lacks_program(const struct wait_state *state, const struct finding *finding, int rank);
