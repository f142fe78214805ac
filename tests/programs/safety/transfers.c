/*
 * Rank 0 makes large transfers of one kind after another, and tells how many went wrong. It goes on to the
 * next kind when the first byte of the file "kind" says so. The argument says what it does in between:
 * "nothing", "computes", or "waits" in MPI for rank 1.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "transfers.h"

#include <mpi.h>
#include <stdio.h>

enum { THROUGH_MPI = KINDS, LONGEST_PAUSE_US = 120000 };

static bool write_through_mpi(MPI_File file)
{
    MPI_Status status;
    int count;
    return MPI_File_write_at(file, 0, pattern, BYTES, MPI_BYTE, &status) == MPI_SUCCESS &&
           MPI_Get_count(&status, MPI_BYTE, &count) == MPI_SUCCESS && count == BYTES;
}

static void ask_for_pause(int microseconds)
{
    MPI_Sendrecv(&microseconds, 1, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void serve_pauses(void)
{
    for (int microseconds = 0; microseconds >= 0;) {
        for (int has_come = 0; !has_come; usleep(1000))
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        MPI_Recv(&microseconds, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        usleep(microseconds > 0 ? microseconds : 0);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void pause_between(const char *mode)
{
    int microseconds = (int)(random() % LONGEST_PAUSE_US);
    if (strcmp(mode, "waits") == 0)
        ask_for_pause(microseconds);
    if (strcmp(mode, "computes") == 0)
        for (volatile int step = 0; step < microseconds * 20; step++)
            continue;
}

static void make_transfers(const char *mode)
{
    const volatile char *wanted = mmap(NULL, 1, PROT_READ, MAP_SHARED, open("kind", O_RDONLY), 0);
    MPI_File file;
    require(MPI_File_open(MPI_COMM_SELF, "written",
                          MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                          &file) == MPI_SUCCESS);
    for (int kind = 0; kind <= THROUGH_MPI; kind++) {
        struct transfer transfer = transfer_open(kind == THROUGH_MPI ? ZERO : kind);
        int calls = 0, wrong = 0;
        dprintf(STDOUT_FILENO, "kind %d begins\n", kind);
        for (; calls == 0 || *wanted == kind; calls++) {
            pause_between(mode);
            wrong += kind == THROUGH_MPI ? !write_through_mpi(file) : !transfer_once(&transfer);
        }
        wrong += !transfer_close(&transfer);
        dprintf(STDOUT_FILENO, "kind %d: %d calls, %d wrong\n", kind, calls, wrong);
    }
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0)
        make_transfers(argv[1]);
    else
        serve_pauses();
    if (rank == 0 && size > 1)
        ask_for_pause(-1);
    return MPI_Finalize();
}
