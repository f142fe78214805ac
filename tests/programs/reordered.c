/* Runs under swap_tasks.sh. Each rank prints its pid, and sleeps, but rank 2 waits for a message that
 * never comes. With "exit" or "_exit", rank 1 ends that way instead. "session" starts MPI with a session. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static MPI_Comm start_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    return comm;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    MPI_Comm comm = MPI_COMM_WORLD;
    int rank, value;
    setenv("PMI_RANK", getenv("TRUE_RANK") ?: "", 1);
    if (strcmp(mode, "session") == 0)
        comm = start_session();
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(comm, &rank);
    MPI_Barrier(comm);
    dprintf(STDOUT_FILENO, "rank %d is %d\n", rank, getpid());
    if (rank == 1 && strcmp(mode, "exit") == 0)
        exit(0);
    if (rank == 1 && strcmp(mode, "_exit") == 0)
        _exit(0);
    if (rank == 2)
        MPI_Recv(&value, 1, MPI_INT, 1, 22, comm, MPI_STATUS_IGNORE);
    for (;;)
        pause();
}
