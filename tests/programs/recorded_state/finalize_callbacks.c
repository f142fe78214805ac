/* Rank 0 has delete callbacks on both predefined communicators, under keyvals that are freed and reused. It
 * finalizes while rank 1 waits for the cue. With an argument, a session outlasts the world. */
#include "own_record.h"

#include <mpi.h>

static int report(MPI_Comm comm, int keyval, void *name, void *state)
{
    int finalized = 0;
#ifdef OPEN_MPI /* version 4 runs the world's after it has waited for every rank */
    MPI_Finalized(&finalized);
#endif
    if (name && !finalized)
        say("%s: pending %d", (char *)name, has_flag(PROCESS_CALLBACKS_PENDING));
    return MPI_SUCCESS;
}

static int attribute(MPI_Comm comm, char *name)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, report, &keyval, NULL);
    MPI_Comm_set_attr(comm, keyval, name);
    return keyval;
}

static void set_attributes(MPI_Comm comm, char *first, char *second)
{
    int early = attribute(comm, NULL), keyval = attribute(comm, first);
    MPI_Comm_free_keyval(&keyval);
    MPI_Comm_delete_attr(comm, early);
    MPI_Comm_free_keyval(&early);
    attribute(comm, second);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm copy;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#if MPI_VERSION >= 4
    MPI_Session session;
    if (argc > 1)
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
#endif
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_free(&copy);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_free(&copy);
    if (rank == 0) {
        set_attributes(MPI_COMM_WORLD, "world 1", "world 2");
        set_attributes(MPI_COMM_SELF, "self 1", "self 2");
        say("before: pending %d", has_flag(PROCESS_CALLBACKS_PENDING));
    } else {
        wait_for_cue();
    }
    MPI_Finalize();
#if MPI_VERSION >= 4
    if (argc > 1)
        MPI_Session_finalize(&session);
#endif
    return has_flag(PROCESS_CALLBACKS_PENDING);
}
