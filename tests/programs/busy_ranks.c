/* Each rank is busy or stands still in a way of its own, for ever. The pauses keep the ranks from spinning.
 */
#include <mpi.h>
#include <unistd.h>

enum {
    RETRIES,
    POLLS,
    LONG_MAIN_LOOP,
    WARMS_UP,
    REUSES_A_CALL,
    GROWS,
    WAITS_FOR_BUSY,
    SLEEPS,
    WAITS_FOR_SLEEPER
};

static int exchanges;

static void exchange(void)
{
    int in;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(&exchanges, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (++exchanges > 1000)
        usleep(200);
}

static void retry(void)
{
    for (int step = 0;; step++) {
        for (int attempts = 0; attempts < 3 || step == 5; attempts++)
            exchange();
        MPI_Barrier(MPI_COMM_SELF); /* AFTER_RETRIES */
    }
}

static void poll_for_tasks(void)
{
    for (int task = 0;; task++) {
        int found = 0, in;
        if (task < 5)
            MPI_Send(&task, 1, MPI_INT, POLLS, 0, MPI_COMM_WORLD);
        while (MPI_Iprobe(task < 5 ? POLLS : RETRIES, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE) ==
                   MPI_SUCCESS &&
               !found)
            usleep(200);
        MPI_Recv(&in, 1, MPI_INT, POLLS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* These are healthy: their phases differ, or their loops grow little by little. */
static void run_phases(int role)
{
    int value = 0;
    if (role == REUSES_A_CALL)
        exchange();
    for (int i = 0; i < 30; i++) {
        for (long pass = 0; role == GROWS && pass < 1L << i; pass++)
            exchange();
        if (role == WARMS_UP)
            exchange();
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_SELF);
        MPI_Barrier(MPI_COMM_SELF);
    }
    for (;;) {
        exchange();
        if (role == WARMS_UP)
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    }
}

int main(int argc, char **argv)
{
    int rank, in;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == RETRIES)
        retry();
    else if (rank == POLLS)
        poll_for_tasks();
    else if (rank == WAITS_FOR_BUSY)
        MPI_Recv(&in, 1, MPI_INT, LONG_MAIN_LOOP, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* WAITS_FOR_BUSY */
    else if (rank == SLEEPS)
        pause();
    else if (rank == WAITS_FOR_SLEEPER)
        MPI_Recv(&in, 1, MPI_INT, SLEEPS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        run_phases(rank);
    MPI_Finalize();
    return 0;
}
