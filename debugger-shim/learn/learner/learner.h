/* The learner: a small MPI job on the target's libraries that finds out where they keep things.
 *
 * One rank, the observer, searches its own memory for the operations of a first scene, and then has to
 * read a second scene through the DLL's code. It links only libc, as it runs with the job's library path.
 */
#pragma once

#include "mqd/mpi_library.h"

struct test_pattern;

/* How to learn one family of libraries. Only `learn` runs on the observer alone. */
struct family_learner {
    const struct mpi_family *family;
    int ranks; /* 1, or TEST_RANKS, which are started over PMI */
    void (*prepare)(void); /* sets `mpi` and the environment, before MPI_Init */
    void (*learn)(const struct test_pattern *pattern);
};

extern const struct family_learner mpich_learner, ompi_learner;

/* Reports why nothing can be learned, and ends the process. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process unless the library reads back as exactly the scene, with the layout learned so far. */
void verify_layout(const struct test_pattern *pattern, const struct test_pattern *earlier);
