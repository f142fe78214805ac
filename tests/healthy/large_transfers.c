/* Rank 0 moves 32 MB at a time through a pipe and between files, and fails if a call comes back short.
 * ranks: 2
 * verdict: finishes
 * only: mpich
 * build: -D_GNU_SOURCE
 * unrecorded: too
 */
#include "cue.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { BYTES = 32 << 20 };
static char block[BYTES];

int main(int argc, char **argv)
{
    int rank, cut_short = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        FILE *sink = popen("cat >/dev/null", "w");
        int from = open(".", O_TMPFILE | O_RDWR, 0600), to = open(".", O_TMPFILE | O_RDWR, 0600);
        cut_short += write(from, block, BYTES) != BYTES;
        while (!has_cue()) {
            off_t offset = 0;
            lseek(to, 0, SEEK_SET);
            cut_short += write(fileno(sink), block, BYTES) != BYTES;
            cut_short += sendfile(to, from, &offset, BYTES) != BYTES;
        }
        pclose(sink);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return cut_short > 0;
}
