/* The thread that is in MPI has values from 20, and the main thread others. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

extern __thread long sweeps;
int set(int value);

__thread int count = 1;
__thread struct {
    int first, second;
} pair;

static void *wait_in_mpi(void *unused)
{
    static __thread volatile int calls;
    count = 20;
    pair.second = 21;
    calls = 22;
    set(23);
    puts("ready");
    fflush(stdout);
    MPI_Recv(&pair.first, 1, MPI_INT, 0, (int)sweeps, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return unused;
}

int main(void)
{
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &pair.first);
    set(3);
    pthread_create(&thread, NULL, wait_in_mpi, NULL);
    pthread_join(thread, NULL);
}
