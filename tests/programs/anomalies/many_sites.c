/* Calls MPI from more call sites than the recorder can distinguish, and takes turns between two threads. Then
 * rank 1 is slow after a site that it knows, and stays so. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define FOUR_TIMES(code) code code code code
#define SIXTEEN_TIMES(code) FOUR_TIMES(FOUR_TIMES(code))

static void *take_steps(void *count)
{
    for (int i = 0; i < *(int *)count; i++) {
        usleep(1000);
        MPI_Barrier(MPI_COMM_WORLD); /* ends a step */
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, level, few = 200, many = 700;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    take_steps(&few);
    pthread_t helper;
    if (rank == 0 && pthread_create(&helper, NULL, take_steps, &many) == 0)
        pthread_join(helper, NULL);
    else
        take_steps(&many);
    take_steps(&few);
    FOUR_TIMES(SIXTEEN_TIMES(SIXTEEN_TIMES(MPI_Barrier(MPI_COMM_SELF); MPI_Barrier(MPI_COMM_SELF);)))
    take_steps(&few);
    printf("ready\n");
    fflush(stdout);
    if (rank == 1)
        pause(); /* the slow line */
    take_steps(&few);
    MPI_Finalize();
    return 0;
}
