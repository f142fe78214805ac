/* Two ranks pass a message to and fro. Turn N is played once a file "turnN" exists. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { TURNS = 4 };

int main(int argc, char **argv)
{
    int rank, ball = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % 2 != rank) {
            MPI_Recv(&ball, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            continue;
        }
        char name[16];
        snprintf(name, sizeof name, "turn%d", turn);
        puts(name);
        fflush(stdout);
        while (access(name, F_OK) != 0)
            usleep(10000);
        MPI_Send(&ball, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
