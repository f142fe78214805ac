/* Errors return, as under PETSc and mpi4py. A reduction fails on rank 0, and nobody checks.
 * ranks: 2
 * verdict: stalled
 * cause: collective-mismatch
 * culprits: 0
 * says: (?i)truncat
 * needs: recorder
 * only: openmpi
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, mine[4] = { 0 }, all[4];
    MPI_Comm solver;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &solver);
    MPI_Comm_set_errhandler(solver, MPI_ERRORS_RETURN);
    MPI_Allreduce(mine, all, rank == 0 ? 1 : 4, MPI_INT, MPI_SUM, solver); /* NAMED */
    if (rank == 0)
        MPI_Allreduce(mine, all, 1, MPI_INT, MPI_SUM, solver);
    else
        MPI_Barrier(solver);
    MPI_Finalize();
    return 0;
}
