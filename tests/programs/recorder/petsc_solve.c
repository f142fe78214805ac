/* petsc_solve REPEATS: solves a one-dimensional Poisson problem that many times, and prints the residuals. */
#include <petscksp.h>

enum { POINTS = 400, ITERATIONS = 10 };

static Mat make_laplacian(void)
{
    Mat matrix;
    PetscInt first, end;
    MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, POINTS, POINTS, 3, NULL, 1, NULL, &matrix);
    MatGetOwnershipRange(matrix, &first, &end);
    for (PetscInt row = first; row < end; row++)
        for (PetscInt column = PetscMax(row - 1, 0); column <= PetscMin(row + 1, POINTS - 1); column++)
            MatSetValue(matrix, row, column, row == column ? 2 : -1, INSERT_VALUES);
    MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY);
    MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
    return matrix;
}

int main(int argc, char **argv)
{
    Vec solution, source;
    KSP solver;
    PetscReal residual;
    PetscInitialize(&argc, &argv, NULL, NULL);
    Mat matrix = make_laplacian();
    MatCreateVecs(matrix, &solution, &source);
    KSPCreate(PETSC_COMM_WORLD, &solver);
    KSPSetOperators(solver, matrix, matrix);
    KSPSetTolerances(solver, 0, 0, PETSC_DEFAULT, ITERATIONS);
    for (int solve = 1; solve <= atoi(argv[1]); solve++) {
        VecSet(source, solve);
        KSPSolve(solver, source, solution);
        KSPGetResidualNorm(solver, &residual);
        if (solve <= ITERATIONS)
            PetscPrintf(PETSC_COMM_WORLD, "residual %g\n", residual);
    }
    KSPDestroy(&solver);
    VecDestroy(&solution);
    VecDestroy(&source);
    MatDestroy(&matrix);
    return PetscFinalize();
}
