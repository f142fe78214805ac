/* The learner is a small MPI job that runs on a rank's libraries to find their layout without debug info.
 *
 * One of its ranks, the observer, searches its own memory for the operations of a test pattern. It must then
 * read a second pattern correctly through the DLL's code. The learner links only libc, because it runs with
 * the job's library path. */
#pragma once

#include "mqd/mpi_library.h"

struct test_pattern;

/* How to learn one family of MPI libraries. `learn` runs only on the observer. */
struct family_learner {
    const struct mpi_family *family;
    int ranks; /* 1, or TEST_RANKS, which are started over PMI */
    void (*prepare)(void); /* sets `mpi` and the environment, before MPI_Init */
    void (*learn)(const struct test_pattern *pattern);
};

extern const struct family_learner mpich_learner, ompi_learner;

/* Reports why nothing can be learned, and ends the process. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails unless the learned layout reads back exactly `pattern`, and nothing of the `earlier` one. */
void verify_layout(const struct test_pattern *pattern, const struct test_pattern *earlier);
