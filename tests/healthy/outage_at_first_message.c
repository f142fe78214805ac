/* Both ranks send 4 bytes and then receive, which every MPI buffers. The network is down as they connect.
 * ranks: 2
 * verdict: finishes
 * only: openmpi
 * openmpi: --mca btl self,tcp --mca btl_tcp_if_include lo
 * around job: outage.sh
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

int main(int argc, char **argv)
{
    int rank, mine = 1, theirs;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        fclose(fopen("initialized", "w"));
    } else {
        await_file("initialized");
        FILE *outage = fopen("outage", "w");
        fputs("0.5\n", outage);
        fclose(outage);
    }
    await_file("outage.begun");
    MPI_Send(&mine, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Recv(&theirs, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
