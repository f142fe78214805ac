/* Rank 3 skips a product with a matrix. Only its neighbours notice, and the other ranks go on.
 * ranks: 6
 * verdict: deadlock | stalled
 * culprits: 3
 * says: MatMult
 * says: VecDot
 * says: (?i)help:.*PETSc
 * never: DUP FROM|\btag\b
 * packages: petsc
 * only: openmpi
 */
#include <petscdmda.h>

int main(int argc, char **argv)
{
    int rank;
    DM grid;
    Mat laplacian;
    Vec x, y;
    PetscScalar dot;
    PetscInitialize(&argc, &argv, NULL, NULL);
    MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
    DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, 30, 1, 1, NULL, &grid);
    DMSetUp(grid);
    DMCreateMatrix(grid, &laplacian);
    MatCreateVecs(laplacian, &x, &y);
    MatMult(laplacian, x, y);
    if (rank != 3)
        MatMult(laplacian, y, x); /* NAMED */
    VecDot(x, y, &dot); /* NAMED */
    return PetscFinalize();
}
