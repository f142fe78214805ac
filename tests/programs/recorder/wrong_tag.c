/* Built plainly, with OpenMP, with -DSESSION to do without MPI_Init, or with mixed.f90. */
#include <mpi.h>
#include <stddef.h>

__attribute__((weak)) void wait_for_nothing(void);

static MPI_Comm start(void)
{
#ifdef SESSION
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "wrong_tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    return comm;
#else
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    return MPI_COMM_WORLD;
#endif
}

static void exchange(MPI_Comm comm)
{
    int rank, cell = 0;
    MPI_Comm_rank(comm, &rank);
    if (wait_for_nothing)
        wait_for_nothing();
    if (rank == 0)
        MPI_Send(&cell, 1, MPI_INT, 1, 7, comm); // the send
    else
        MPI_Recv(&cell, 1, MPI_INT, 0, 8, comm, MPI_STATUS_IGNORE); // the receive
    MPI_Barrier(comm);
}

int main(void)
{
    MPI_Comm comm = start();
#pragma omp parallel for num_threads(2) schedule(static)
    for (int thread = 0; thread < 2; thread++)
        if (thread == 1)
            exchange(comm);
    return 0;
}
