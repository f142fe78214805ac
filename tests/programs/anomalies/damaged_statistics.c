/* Two ranks damage their statistics, with a wild pointer or with noise, and deadlock. */
#include "mpir/recorder/state.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 64 };

int main(int argc, char **argv)
{
    static mpiwhy_site sites[ROWS];
    static mpiwhy_cell cells[ROWS];
    static mpiwhy_span spans[ROWS];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mpiwhy_state_t *record = dlsym(dlopen(NULL, RTLD_LAZY), "mpiwhy_state");
    mpiwhy_timing_t timing = { .site_count = ROWS, .cell_count = ROWS, .span_slots = ROWS };
    uint64_t now = record->threads->mark;
    for (uint64_t i = 0; i < ROWS; i++) {
        uint64_t noise = record_hash(i + (uint64_t)rank * ROWS), length = noise >> i;
        sites[i] = (mpiwhy_site){ noise, "MPI_\033[2J", noise >> i % 8, { noise, length }, { length, i } };
        cells[i] = (mpiwhy_cell){ length, noise >> 32, noise % (ROWS + 9), noise >> 16 };
        spans[i] = (mpiwhy_span){ now - length,           i % 4 ? now : noise, noise,      length,
                                  noise & 0x3f0fc3f0fc3f, (int32_t)noise,      noise >> 8, noise >> 24 };
    }
    timing.sites = strcmp(argv[1], "pointer") == 0 ? (void *)8 : sites;
    timing.cells = cells;
    timing.spans = spans;
    record->timing = &timing;
    printf("rank %d is ready\n", rank);
    fflush(stdout);
    return MPI_Recv(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
