/* Makes each kind of collective whose counts vary by peer, with garbage for every argument that MPI ignores.
 * Rank s sends AMOUNT(s, r) integers to rank r wherever the call allows it. Then it hangs. */
#include <mpi.h>
#include <stdio.h>

enum { RANKS = 3, ROOM = 64 };
#define AMOUNT(sender, receiver) (((sender) + 3 * (receiver)) % 5)
#define WILD ((void *)24)
#define NO_TYPE MPI_DATATYPE_NULL

static int rank, out[RANKS * ROOM], in[RANKS * ROOM], sends[RANKS], receives[RANKS], starts[RANKS];
static int blocks[RANKS] = { 1, 0, 3 };

static void with_root(void)
{
    MPI_Request request;
    if (rank == 1) {
        MPI_Gatherv(MPI_IN_PLACE, -5, NO_TYPE, in, receives, starts, MPI_INT, 1, MPI_COMM_WORLD);
        MPI_Iscatterv(out, sends, starts, MPI_INT, MPI_IN_PLACE, -5, NO_TYPE, 1, MPI_COMM_WORLD, &request);
    } else {
        MPI_Gatherv(out, sends[1], MPI_INT, WILD, WILD, WILD, NO_TYPE, 1, MPI_COMM_WORLD);
        MPI_Iscatterv(WILD, WILD, WILD, NO_TYPE, in, receives[1], MPI_INT, 1, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void among_all(void)
{
    int both[RANKS], bytes[RANKS], byte_starts[RANKS];
    MPI_Datatype integers[RANKS], octets[RANKS];
    for (int i = 0; i < RANKS; i++) {
        both[i] = rank + i;
        bytes[i] = receives[i] * sizeof(int);
        byte_starts[i] = starts[i] * sizeof(int);
        integers[i] = MPI_INT;
        octets[i] = MPI_BYTE;
    }
    MPI_Allgatherv(MPI_IN_PLACE, -5, NO_TYPE, in, blocks, starts, MPI_INT, MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, blocks, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < 100; i++)
        MPI_Alltoallv(MPI_IN_PLACE, WILD, WILD, NO_TYPE, in, both, starts, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallw(out, sends, byte_starts, integers, in, bytes, byte_starts, octets, MPI_COMM_WORLD);
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
    MPI_Count large_sends[RANKS], large_receives[RANKS];
    MPI_Aint large_starts[RANKS];
    MPI_Request request;
    for (int i = 0; i < RANKS; i++)
        large_sends[i] = sends[i], large_receives[i] = receives[i], large_starts[i] = starts[i];
    MPI_Alltoallv_init_c(out, large_sends, large_starts, MPI_INT, in, large_receives, large_starts, MPI_INT,
                         MPI_COMM_WORLD, MPI_INFO_NULL, &request);
#endif
}

static void among_neighbors(void)
{
    MPI_Comm line, ring, star;
    int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS, weight = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){ RANKS }, (int[]){ 0 }, 0, &line);
    MPI_Neighbor_alltoallv(out, (int[]){ sends[previous], sends[next] }, starts, MPI_INT, in,
                           (int[]){ receives[previous], receives[next] }, starts, MPI_INT, line);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &weight, 1, &next, &weight, MPI_INFO_NULL, 0,
                                   &ring);
    MPI_Neighbor_allgatherv(out, sends[next], MPI_INT, in, &receives[previous], starts, MPI_INT, ring);
    MPI_Graph_create(MPI_COMM_WORLD, RANKS, (int[]){ 2, 3, 4 }, (int[]){ 1, 2, 0, 0 }, 0, &star);
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, star);
}

/* Rank 0 is one side. Rank 2 is the root, and rank 1 takes no part. */
static void across_groups(void)
{
    MPI_Comm side, inter;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &inter);
    if (rank == 0)
        MPI_Igatherv(out, sends[2], MPI_INT, WILD, WILD, WILD, NO_TYPE, 1, inter, &request);
    else if (rank == 1)
        MPI_Igatherv(WILD, 0, MPI_INT, WILD, WILD, WILD, MPI_INT, MPI_PROC_NULL, inter, &request);
    else
        MPI_Igatherv(WILD, 0, MPI_INT, in, receives, starts, MPI_INT, MPI_ROOT, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ialltoallv(out, sends + (rank == 0), starts, MPI_INT, in, receives + (rank == 0), starts, MPI_INT,
                   inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < RANKS; i++) {
        sends[i] = AMOUNT(rank, i);
        receives[i] = AMOUNT(i, rank);
        starts[i] = i * ROOM;
    }
    with_root();
    among_all();
    among_neighbors();
    across_groups();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
    }
    MPI_Recv(in, 1, MPI_INT, (rank + 1) % RANKS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
