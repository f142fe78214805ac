/* A large collective write, which each member does by itself, is under way while one has yet to enter it.
 * ranks: 3
 * verdict: finishes
 * openmpi: --mca fcoll individual
 */
#include "late_member.h"

static MPI_File file;

static void write_block(int rank)
{
    MPI_File_write_at_all(file, 0, data, rank == 1 ? sizeof data : 0, MPI_BYTE, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_write", "disable");
    MPI_File_open(MPI_COMM_WORLD, "results", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  hints, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    repeat_with_late_member(write_block);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
