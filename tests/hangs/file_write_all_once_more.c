/* Rank 0 has one more block to write than the others, which are closing the file.
 * ranks: 3
 * verdict: deadlock
 * cause: collective-mismatch
 * culprits: 0
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "blocks", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (MPI_Offset block = rank; block < 4; block += 3)
        MPI_File_write_at_all(file, 4 * block, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
