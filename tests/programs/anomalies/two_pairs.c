/* Ranks 0 and 1 trade messages for ever, and so do ranks 2 and 3, until rank 3 stops following the pattern.
 *
 * Usage: two_pairs chatter|deadlock
 *   chatter   rank 3 makes many short calls of its own for 2 s
 *   deadlock  rank 3 leaves out a send
 */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, chatters = strcmp(argv[1], "chatter") == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0;; step++) {
        int deviates = rank == 3 && step == 50;
        usleep(1000);
        for (double until = MPI_Wtime() + 2; deviates && chatters && MPI_Wtime() < until; usleep(1000))
            MPI_Barrier(MPI_COMM_SELF);
        int target = deviates && !chatters ? MPI_PROC_NULL : rank ^ 1;
        MPI_Sendrecv(NULL, 0, MPI_INT, target, step % 100, NULL, 0, MPI_INT, rank ^ 1, step % 100,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}
