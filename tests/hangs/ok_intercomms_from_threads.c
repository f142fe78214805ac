/* Nothing goes wrong: two threads join the same two groups at once, and may finish in either order.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static struct link {
    MPI_Comm side, bridge, made;
    int other;
} links[2];

static void *join_groups(void *data)
{
    struct link *link = data;
    MPI_Intercomm_create(link->side, 0, link->bridge, link->other, (int)(link - links), &link->made);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank;
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static char sparse[1 << 24];
    pthread_t threads[2];
    MPI_Datatype slow;
    MPI_Type_vector(sizeof sparse / 2, 1, 2, MPI_CHAR, &slow);
    MPI_Type_commit(&slow);
    for (int i = 0; i < 2; i++) {
        links[i].other = 1 - rank;
        MPI_Comm_dup(MPI_COMM_SELF, &links[i].side);
        MPI_Comm_dup(MPI_COMM_WORLD, &links[i].bridge);
    }
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, join_groups, &links[i ^ rank]);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        if (rank == 0)
            MPI_Ssend(sparse, 1, slow, 0, 0, links[0].made);
        else
            MPI_Recv(sparse, 1, slow, 0, 0, links[0].made, MPI_STATUS_IGNORE);
        usleep(100000);
    }
    MPI_Finalize();
    return 0;
}
