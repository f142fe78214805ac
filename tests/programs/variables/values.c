/* Rank 1 has one patch fewer than the others, and waits in a receive while they wait in a barrier. */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum phase { SETUP, SOLVE };

struct grid {
    int nx;
    unsigned periodic : 1;
    int shift : 5;
    double spacing[3];
    struct grid *coarser;
};

long cells_in_all = -7;
static float tolerance;
char secret[32] = "not saved unasked";
int table[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
static volatile int sink, one = 1;

static bool is_alone(void)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size == 1;
}

static inline __attribute__((always_inline)) void wait_for_others(int rank, int patches)
{
    static int calls;
    int answer;
    calls += patches;
    printf("ready %d\n", calls);
    fflush(stdout);
    if (rank == 1 || is_alone())
        MPI_Recv(&answer, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Barrier(MPI_COMM_WORLD);
    sink = patches + calls;
}

/* With optimization, `level` and `used_up` are lost. */
static __attribute__((noinline)) void advance(int rank, int level, const struct grid *grid, const char *label)
{
    int used_up = rand() % 1 + sink + 5;
    sink = used_up + level;
    int patches = 237 - (rank == 1) * one;
    int shadowed = 1;
    {
        volatile int shadowed = 2;
        wait_for_others(rank, patches);
        sink = shadowed;
    }
    int declared_later = sink;
    sink = shadowed + declared_later + grid->nx + label[0];
}

int main(int argc, char **argv)
{
    int rank, never_set;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile double started = MPI_Wtime(), residual = rank == 2 ? NAN : 0.1;
    volatile bool converged = true;
    volatile enum phase phase = SOLVE;
    volatile unsigned long big = 18446744073709551615UL;
    volatile int counts[rank + 10];
    for (int i = 0; i < rank + 10; i++)
        counts[i] = i * i;
    struct grid coarse = { 32, 0, 0, { 0 }, NULL }, fine = { 64, 1, -3, { 0.5, 0.25, 1e-9 }, &coarse };
    __asm__ volatile("" : : "r"(&fine) : "memory");
    tolerance = 1e-3f * argc;
    for (int step = argc + 16; step < 100 * argc; step++) {
        advance(rank, step, &fine, argc > 1 ? "other" : "two\nlines\033[2J");
        sink = step;
    }
    never_set = sink;
    MPI_Finalize();
    return never_set + (tolerance > started + residual) + converged + phase + big + counts[0];
}
