/* For one recorded rank. Given an argument, unwinds from every instruction that the recorder runs in a few
 * calls, as a profiler's signal may. Throws through more calls than a thread has stacks for, and ends many
 * threads. */
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <string>
#include <thread>
#include <unwind.h>

enum { TRAP_FLAG = 0x100, THROWS = 40, THREADS = 100 };

static void *recorder;
static void *volatile wanted_return;
static volatile long unwound, failed;
static int cell, copy;

static void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static _Unwind_Reason_Code look_for_caller(_Unwind_Context *context, void *found)
{
    *(bool *)found |= _Unwind_GetIP(context) == (_Unwind_Ptr)wanted_return;
    return _URC_NO_REASON;
}

static void unwind_if_in_recorder(int, siginfo_t *, void *context)
{
    dl_find_object object;
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (_dl_find_object(pc, &object) != 0 || object.dlfo_map_start != recorder)
        return;
    bool found = false;
    _Unwind_Backtrace(look_for_caller, &found);
    unwound++;
    if (!found && failed++ == 0)
        fprintf(stderr, "no caller at offset %#tx\n", (char *)pc - (char *)recorder);
}

__attribute__((noinline)) static void make_calls(bool stepping)
{
    wanted_return = __builtin_return_address(0);
    MPI_Request request;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | (stepping ? TRAP_FLAG : 0));
    MPI_Irecv(&copy, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
    MPI_Send(&cell, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_SELF);
    require(dlsym(RTLD_DEFAULT, "malloc"), "dlsym has failed");
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
}

static void throw_error(MPI_Comm *, int *, ...)
{
    throw 0;
}

/* The values outlive the call, so they are in the registers that it must preserve. */
__attribute__((noinline)) static long sum_after_throw(long a, long b, long c, long d, long e, long f)
{
    try {
        MPI_Recv(&cell, -1, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    } catch (int) {
        return a + b + c + d + e + f;
    }
    return 0;
}

static int count_mappings()
{
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; getline(maps, line);)
        count++;
    return count;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    Dl_info info;
    require(dladdr(dlsym(RTLD_DEFAULT, "mpiwhy_state"), &info), "there is no recorder");
    recorder = info.dli_fbase;
    struct sigaction action = {};
    action.sa_sigaction = unwind_if_in_recorder;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    bool stepping = argc > 1;
    make_calls(false);
    make_calls(stepping);

    std::thread(make_calls, stepping).join();
    int mappings = count_mappings();
    for (int i = 0; i < THREADS; i++)
        std::thread(make_calls, false).join();
    require(count_mappings() - mappings < THREADS / 2, "threads leave their stacks behind");

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    mappings = count_mappings();
    for (volatile long i = 0; i < THROWS; i++)
        require(sum_after_throw(i, 2 * i, 4 * i, 8 * i, 16 * i, 1) == 31 * i + 1, "a register was lost");
    require(count_mappings() - mappings < THROWS, "there is no bound on the stacks");
    cell = 42;
    make_calls(stepping);
    require(copy == 42, "the message was lost");
    printf("%ld unwound, %ld failed\n", unwound, failed);
    return MPI_Finalize();
}
