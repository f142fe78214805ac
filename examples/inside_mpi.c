/* Both ranks open a file that never answers. A named pipe stands in for a dead file server.
 * ranks: 2
 */
#include <mpi.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_File file;
    mkfifo("input.pipe", 0600);
    MPI_File_open(MPI_COMM_WORLD, "input.pipe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);

    MPI_Finalize();
    return 0;
}
