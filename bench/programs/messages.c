/* For two ranks. Rank 0 prints one or two figures, and whether the recorder is there.
 *
 *   messages time LOOP      nanoseconds for each turn of the loop
 *   messages compare LOOP   the same, and again with the recorder bypassed, in blocks that take turns
 *   messages least LOOP     as `compare`, but for a wrapper that only looks at whether a poll has failed
 *   messages count LOOP AT  no figure: turns for a profiler to count the instructions of, with the clock
 *                           stopped whose pointer lies AT that offset in the recorder
 *   messages memory COUNT   bytes of heap and of the recorder's image, after 1,000 messages and after COUNT
 */
#include "loops.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCKS = 201, BLOCK_TURNS = 20 * WINDOW, FEW_MESSAGES = 1000, COUNTED_TURNS = 64000 };

static int rank;

#define USUAL(name) .name = MPI_##name,
static const struct calls usual = { LOOP_CALLS(USUAL) };

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static loop *loop_named(const char *name)
{
    static const struct {
        const char *name;
        loop *run;
    } loops[] = { { "ping-pong", ping_pong },
                  { "stream", stream },
                  { "poll", poll_in_vain },
                  { "update", poll_between_updates },
                  { "reduce", reduce } };
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (strcmp(loops[i].name, name) == 0)
            return loops[i].run;
    require(false, "no such loop");
    exit(1);
}

/* The recorder wraps dlsym, but not dlvsym, nor MPI_Wtime. */
static struct calls bypass(void)
{
    void *(*real_dlsym)(void *, const char *) =
        dlvsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym", "GLIBC_2.2.5");
    Dl_info mpi;
    dladdr(real_dlsym(RTLD_NEXT, "MPI_Wtime"), &mpi);
    void *library = dlopen(mpi.dli_fname, RTLD_LAZY);
#define DIRECT(name) .name = real_dlsym(library, "MPI_" #name),
    struct calls direct = { LOOP_CALLS(DIRECT) };
    require(direct.Send && direct.Send != usual.Send, "there is no recorder to bypass");
    return direct;
}

static __typeof__(MPI_Testany) *direct_test_any;
static volatile long polls_that_ended;

static int test_any_and_look(int count, MPI_Request *requests, int *index, int *done, MPI_Status *status)
{
    int result = direct_test_any(count, requests, index, done, status);
    if (result != MPI_SUCCESS || *done)
        polls_that_ended++;
    return result;
}

static struct calls least_wrapper(void)
{
    struct calls least = bypass();
    direct_test_any = least.Testany;
    least.Testany = test_any_and_look;
    return least;
}

/* Valgrind hides the page from which the recorder reads the clock, and no call would take its usual way. */
static void stop_recorders_clock(size_t offset)
{
    static struct timespec stopped, now;
    Dl_info recorder;
    require(dladdr(dlsym(RTLD_DEFAULT, "mpiwhy_state"), &recorder), "there is no recorder");
    do {
        clock_gettime(CLOCK_MONOTONIC_COARSE, &stopped);
        MPI_Barrier(MPI_COMM_SELF);
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    } while (memcmp(&now, &stopped, sizeof now) != 0);
    *(const struct timespec **)((char *)recorder.dli_fbase + offset) = &stopped;
}

static double time_block(loop *run, const struct calls *mpi)
{
    double began = MPI_Wtime();
    require(run(mpi, rank, BLOCK_TURNS), "the loop gave a wrong answer");
    return (MPI_Wtime() - began) * 1e9 / BLOCK_TURNS;
}

__attribute__((noinline)) void counted_turns(loop *run)
{
    require(run(&usual, rank, COUNTED_TURNS), "the loop gave a wrong answer");
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_ways(loop *run, const struct calls *ways, int way_count, double *medians_ret)
{
    double times[2][BLOCKS];
    for (int block = 0; block < BLOCKS; block++)
        for (int way = 0; way < way_count; way++)
            times[way][block] = time_block(run, &ways[way]);
    for (int way = 0; way < way_count; way++) {
        qsort(times[way], BLOCKS, sizeof(double), by_value);
        medians_ret[way] = times[way][BLOCKS / 2];
    }
}

static int add_recorders_image(struct dl_phdr_info *library, size_t size, void *bytes)
{
    (void)size;
    for (int i = 0; strstr(library->dlpi_name, "mpiwhy-recorder") && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD)
            *(size_t *)bytes += library->dlpi_phdr[i].p_memsz;
    return 0;
}

static size_t recorders_image(void)
{
    size_t bytes = 0;
    dl_iterate_phdr(add_recorders_image, &bytes);
    return bytes;
}

static double memory_after(long messages)
{
    require(stream(&usual, rank, messages), "the loop gave a wrong answer");
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd + recorders_image());
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(argc >= 3 && argc == 3 + (strcmp(argv[1], "count") == 0),
            "usage: messages time LOOP | compare LOOP | least LOOP | count LOOP AT | memory COUNT");
    double figures[2] = { 0 };
    if (strcmp(argv[1], "memory") == 0) {
        figures[0] = memory_after(FEW_MESSAGES);
        figures[1] = memory_after(atol(argv[2]) - FEW_MESSAGES);
    } else if (strcmp(argv[1], "count") == 0) {
        stop_recorders_clock(strtoul(argv[3], NULL, 16));
        counted_turns(loop_named(argv[2]));
    } else if (strcmp(argv[1], "compare") == 0) {
        time_ways(loop_named(argv[2]), (struct calls[]){ usual, bypass() }, 2, figures);
    } else if (strcmp(argv[1], "least") == 0) {
        time_ways(loop_named(argv[2]), (struct calls[]){ least_wrapper(), bypass() }, 2, figures);
    } else {
        time_ways(loop_named(argv[2]), &usual, 1, figures);
    }
    if (rank == 0)
        printf("%s %.2f %.2f\n", recorders_image() ? "recorded" : "bare", figures[0], figures[1]);
    return MPI_Finalize();
}
