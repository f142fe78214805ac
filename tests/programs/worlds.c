/* Hangs across worlds. The first argument says how; `serve` and `call` are two jobs that share a port. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int rank;

static MPI_Comm spawn(char **argv, int count, MPI_Comm parents)
{
    MPI_Comm children;
    MPI_Comm_spawn(argv[0], argv + 1, count, MPI_INFO_NULL, 0, parents, &children, MPI_ERRCODES_IGNORE);
    return children;
}

static void send_rank(int to, int tag, MPI_Comm comm)
{
    MPI_Send(&rank, 1, MPI_INT, to, tag, comm);
}

static void receive(int from, int tag, MPI_Comm comm)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
}

/* Of two spawned worlds, the second reports with the wrong tag. */
static void two_children(char **argv, MPI_Comm parent)
{
    if (parent != MPI_COMM_NULL) {
        int tag;
        MPI_Recv(&tag, 1, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
        send_rank(0, 7 + tag, parent);
        MPI_Barrier(parent);
        return;
    }
    if (rank == 1)
        receive(0, 0, MPI_COMM_WORLD);
    MPI_Comm child = spawn(argv, 1, MPI_COMM_SELF);
    send_rank(0, 0, child);
    receive(0, 7, child);
    if (rank == 0)
        send_rank(1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(child);
}

/* The job grows twice, by spawn and merge. Then the last rank skips a barrier on a duplicate. */
static void grow(char **argv, MPI_Comm parent)
{
    MPI_Comm all = MPI_COMM_WORLD, copy;
    int size;
    if (parent != MPI_COMM_NULL)
        MPI_Intercomm_merge(parent, 1, &all);
    for (MPI_Comm_size(all, &size); size < 3; MPI_Comm_size(all, &size)) {
        MPI_Comm children = spawn(argv, 1, all);
        MPI_Intercomm_merge(children, 0, &all);
        MPI_Comm_free(&children);
    }
    MPI_Comm_dup(all, &copy);
    MPI_Comm_rank(copy, &rank);
    if (rank == 2)
        receive(1, 0, copy);
    MPI_Barrier(copy);
}

/* The server expects tag 8 from the client's rank 1, which sends 7. */
static void meet(bool serves, const char *given_port)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other;
    if (serves) {
        MPI_Open_port(MPI_INFO_NULL, port);
        printf("port %s\n", port);
        fflush(stdout);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
        receive(1, 8, other);
    } else {
        MPI_Comm_connect(given_port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
        if (rank == 1)
            send_rank(0, 7, other);
    }
    MPI_Barrier(other);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (strcmp(argv[1], "two-children") == 0)
        two_children(argv, parent);
    else if (strcmp(argv[1], "grow") == 0)
        grow(argv, parent);
    else
        meet(strcmp(argv[1], "serve") == 0, argv[2]);
    MPI_Finalize();
    return 0;
}
