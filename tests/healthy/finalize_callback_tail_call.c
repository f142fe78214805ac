/* Two delete callbacks run in MPI_Finalize. The first ends in a tail call, so it leaves no frame. The second
 * sends.
 * ranks: 2
 * verdict: finishes
 * build: -O2
 */
#include "cue.h"

#include <mpi.h>
#include <pthread.h>

static pthread_t writer;

static void *write_results(void *unused)
{
    await_cue();
    return unused;
}

static int join_writer(MPI_Comm comm, int key, void *value, void *extra)
{
    return pthread_join(writer, NULL);
}

static int say_goodbye(MPI_Comm comm, int key, void *value, void *extra)
{
    return MPI_Send(&key, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, provided, key;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, join_writer, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        pthread_create(&writer, NULL, write_results, NULL);
    } else {
        MPI_Recv(&key, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
