/* Only the rank that prints takes the norm. The others have gone on to a barrier.
 * ranks: 3
 * verdict: deadlock | stalled
 * culprits: 0
 * says: VecNorm
 * says: (?i)help:.*PETSc
 * never: DUP FROM|\btag\b
 * build: -O2
 * packages: petsc
 * only: openmpi
 */
#include <petscvec.h>

int main(int argc, char **argv)
{
    int rank;
    Vec x;
    PetscReal norm;
    PetscInitialize(&argc, &argv, NULL, NULL);
    MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
    VecCreateMPI(PETSC_COMM_WORLD, 10, PETSC_DETERMINE, &x);
    VecSetRandom(x, NULL);
    if (rank == 0) {
        VecNorm(x, NORM_2, &norm); /* NAMED */
        printf("%g\n", norm);
    }
    MPI_Barrier(PETSC_COMM_WORLD); /* NAMED */
    VecDestroy(&x);
    return PetscFinalize();
}
