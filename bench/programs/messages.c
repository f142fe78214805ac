/* For two ranks. Rank 0 prints one or two figures, and whether the recorder is there.
 *
 *   messages time LOOP      nanoseconds for each turn of the loop
 *   messages compare LOOP   the same, and again with the recorder bypassed, in blocks that take turns
 *   messages least LOOP     as `compare`, but for a wrapper that only checks whether a poll has failed
 *   messages count LOOP AT  the recorder's instructions for each turn, in rank 0 and in both, with the clock
 *                           stopped whose pointer lies AT that offset in the recorder
 *   messages memory COUNT   bytes of memory in use, after 1,000 messages and after COUNT
 */
#include "loops.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCKS = 201, BLOCK_TURNS = 20 * WINDOW, FEW_MESSAGES = 1000, COUNTED_TURNS = 8 * WINDOW };

static int rank;

#define USUAL(name) .name = MPI_##name,
static const struct calls usual = { LOOP_CALLS(USUAL) };

static void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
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
                  { "poll", failing_poll },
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

static int test_any_and_check(int count, MPI_Request *requests, int *index, int *done, MPI_Status *status)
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
    least.Testany = test_any_and_check;
    return least;
}

/* Stepping is so slow that the clock would tick in every call, and none would take its usual way. */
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

static struct dl_find_object recorders_code;
static volatile long instructions;

static void count_step(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    void *next = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    instructions += next >= recorders_code.dlfo_map_start && next < recorders_code.dlfo_map_end;
}

/* By single steps, as the recorder does not change stacks under Valgrind. */
static double count_instructions(loop *run)
{
    enum { TRAP_FLAG = 0x100 };
    _dl_find_object(dlsym(RTLD_DEFAULT, "mpiwhy_state"), &recorders_code);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = count_step, .sa_flags = SA_SIGINFO }, NULL);
    bool is_right = run(&usual, rank, COUNTED_TURNS);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    is_right &= run(&usual, rank, COUNTED_TURNS);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
    require(is_right, "the loop gave a wrong answer");
    return (double)instructions / COUNTED_TURNS;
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

/* The process's own pages, and those of the recorder's file that it has used. */
static double memory_after(long messages)
{
    require(stream(&usual, rank, messages), "the loop gave a wrong answer");
    FILE *maps = fopen("/proc/self/smaps", "r");
    require(maps, "there is no /proc/self/smaps");
    char line[1024];
    bool in_recorder = false;
    double bytes = 0;
    for (unsigned long number; fgets(line, sizeof line, maps);) {
        if (sscanf(line, "%*x-%lx ", &number) == 1)
            in_recorder = strstr(line, "mpiwhy-recorder");
        else if (sscanf(line, in_recorder ? "Rss: %lu" : "Anonymous: %lu", &number) == 1)
            bytes += 1024 * (double)number;
    }
    fclose(maps);
    return bytes;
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
        figures[0] = count_instructions(loop_named(argv[2]));
        MPI_Reduce(&figures[0], &figures[1], 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    } else if (strcmp(argv[1], "compare") == 0) {
        time_ways(loop_named(argv[2]), (struct calls[]){ usual, bypass() }, 2, figures);
    } else if (strcmp(argv[1], "least") == 0) {
        time_ways(loop_named(argv[2]), (struct calls[]){ least_wrapper(), bypass() }, 2, figures);
    } else {
        time_ways(loop_named(argv[2]), &usual, 1, figures);
    }
    if (rank == 0)
        printf("%s %.2f %.2f\n", dlsym(RTLD_DEFAULT, "mpiwhy_state") ? "recorded" : "bare", figures[0],
               figures[1]);
    return MPI_Finalize();
}
