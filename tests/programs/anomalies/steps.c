/* Steps of a millisecond, of which one is slow on one rank.
 *
 * Usage: steps EXCHANGE DELAY RANK STEPS [forever]
 *   EXCHANGE  allreduce, halo, or polled (a halo that is tested for)
 *   DELAY     sleep, spin, chatter (many short calls), stop (SIGSTOP), or none
 *   RANK      the slow one, or -1 for all
 *   forever   goes on with ordinary steps until it is ended
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double slow_seconds = 1.5;

__attribute__((noinline)) static void be_slow(const char *delay)
{
    double until = MPI_Wtime() + slow_seconds;
    if (strcmp(delay, "sleep") == 0)
        usleep((useconds_t)(slow_seconds * 1e6)); /* the slow line */
    if (strcmp(delay, "stop") == 0)
        raise(SIGSTOP);
    while (strcmp(delay, "spin") == 0 && MPI_Wtime() < until)
        continue;
    while (strcmp(delay, "chatter") == 0 && MPI_Wtime() < until)
        MPI_Barrier(MPI_COMM_SELF);
    printf("the slow step is over\n");
    fflush(stdout);
}

static void exchange_halo(int rank, int size, int polls)
{
    int peers[2] = { (rank + 1) % size, (rank + size - 1) % size }, ghosts[2], done = 0;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++) {
        MPI_Irecv(&ghosts[side], 1, MPI_INT, peers[side], side, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(&rank, 1, MPI_INT, peers[side], 1 - side, MPI_COMM_WORLD, &requests[2 + side]);
    }
    while (polls && !done)
        MPI_Testall(4, requests, &done, statuses); /* polls a halo */
    if (!polls)
        MPI_Waitall(4, requests, statuses); /* ends a halo */
}

int main(int argc, char **argv)
{
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long slow_rank = strtol(argv[3], NULL, 10), steps = strtol(argv[4], NULL, 10);
    printf("rank %d is process %d\n", rank, getpid());
    fflush(stdout);
    for (long step = 0; step < steps || argc > 5; step++) {
        usleep(1000);
        if (step == steps / 2 && (rank == slow_rank || slow_rank < 0))
            be_slow(argv[2]);
        if (strcmp(argv[1], "allreduce") == 0)
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* ends a step */
        else
            exchange_halo(rank, size, strcmp(argv[1], "polled") == 0);
    }
    MPI_Finalize();
    return 0;
}
