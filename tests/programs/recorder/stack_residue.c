/* For one recorded rank. Makes each call past the recorder and through it, from the same line, and compares
 * what the two leave below the stack pointer. Prints how many words the call wrote, and how many of them
 * differ.
 *
 * MPI's own leftovers vary, so a word counts only if it was the same in most calls past the recorder. Link
 * with MPI's Fortran library, and optimise. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uintptr_t word;
typedef word function(word, word, word, word, word, word, word, word, word, word, word, word);

enum { WORDS = 4096, ROUNDS = 9, MAX_STEPS = 64, MAX_ARGUMENTS = 12, MANY = 40 };
enum { CACHEABLE = 4 }; /* enough for the fast paths */
enum way { BARE, RECORDED };

static const word PAINT = 0x5a5a5a5a5a5a5a5a;
static void *(*real_dlsym)(void *, const char *);
static void *library, *fortran_library;

static enum way way;
static int round_number, step;
static const char *names[MAX_STEPS];
static word left[MAX_STEPS][2][ROUNDS][WORDS];

static function *volatile callee;
static volatile word arguments[MAX_ARGUMENTS];
static word *volatile copy;

/* The registers that MPI saves get values of ours, which it must be seen to have saved. */
__attribute__((noinline)) static void call_on_paint(void)
{
    static volatile word *volatile top;
    __asm__ volatile("mov %%rsp, %0" : "=m"(top));
    for (int i = 1; i <= WORDS; i++)
        top[-i] = PAINT;
    __asm__ volatile("mov $11, %%ebx; mov $12, %%r12d; mov $13, %%r13d; mov $14, %%r14d; mov $15, %%r15d"
                     :
                     :
                     : "rbx", "r12", "r13", "r14", "r15");
    volatile word *a = arguments;
    callee(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
    for (int i = 1; i <= WORDS; i++)
        copy[i - 1] = top[-i];
}

static function *find(const char *name)
{
    void *bare = name[0] == 'm' ? fortran_library : library;
    if (strcmp(name, "dlsym") == 0)
        return way == BARE ? (function *)real_dlsym : (function *)dlsym;
    return real_dlsym(way == BARE ? bare : RTLD_DEFAULT, name);
}

static void make_call(const char *name, const word values[MAX_ARGUMENTS])
{
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        arguments[i] = values[i];
    callee = find(name);
    names[step] = name;
    copy = left[step++][way][round_number];
    call_on_paint();
}

#pragma GCC diagnostic ignored "-Wint-conversion"
#define CALL(name, ...) make_call(#name, (word[MAX_ARGUMENTS]){ __VA_ARGS__ })

static __typeof__(MPI_Barrier) *barrier_for_callback;

static int call_mpi_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    return barrier_for_callback(MPI_COMM_SELF) + (comm == MPI_COMM_NULL);
}

static void make_calls(void)
{
    static int in, out, flag, index, key = MPI_KEYVAL_INVALID;
    static MPI_Request requests[MANY];
    static MPI_Status status, statuses[MANY];
    static MPI_Comm comm;
    static MPI_Fint self, error;
    MPI_Comm world = MPI_COMM_WORLD;
    for (int i = 0; i < MANY; i++)
        requests[i] = MPI_REQUEST_NULL;

    step = 0;
    for (int i = 0; i < CACHEABLE; i++)
        CALL(MPI_Send, &out, 1, MPI_INT, MPI_PROC_NULL, 0, world);
    for (int i = 0; i < CACHEABLE; i++) {
        CALL(MPI_Isend, &out, 1, MPI_INT, MPI_PROC_NULL, 0, world, requests);
        CALL(MPI_Wait, requests, &status);
    }
    CALL(MPI_Recv, &in, 1, MPI_INT, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, &in, 1, MPI_INT, 0, 1, world, requests);
    for (int i = 0; i < CACHEABLE; i++)
        CALL(MPI_Test, requests, &flag, &status);
    CALL(MPI_Testany, MANY, requests, &index, &flag, &status);
    CALL(MPI_Iprobe, 0, 2, world, &flag, &status);
    CALL(MPI_Isend, &out, 1, MPI_INT, 0, 1, world, requests + 1);
    CALL(MPI_Waitany, MANY, requests, &index, &status);
    CALL(MPI_Waitall, 2, requests, statuses);
    CALL(PMPI_Irecv, &in, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, requests);
    CALL(PMPI_Send, &out, 1, MPI_INT, 0, 1, world);
    CALL(MPI_Wait, requests, &status);
    CALL(MPI_Sendrecv, &out, 1, MPI_INT, 0, 3, &in, 1, MPI_INT, 0, 3, world, &status);
    CALL(MPI_Barrier, world);
    CALL(MPI_Bcast, &out, 1, MPI_INT, 0, world);
    CALL(MPI_Allreduce, &out, &in, 1, MPI_INT, MPI_SUM, world);
    CALL(MPI_Gather, &out, 1, MPI_INT, &in, 1, MPI_INT, 0, world);
    CALL(MPI_Comm_set_name, world, "world");
    CALL(dlsym, library, "malloc");

    if (key == MPI_KEYVAL_INVALID)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_mpi_on_delete, &key, NULL);
    barrier_for_callback = (__typeof__(MPI_Barrier) *)find("MPI_Barrier");
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    CALL(MPI_Comm_free, &comm);

    self = MPI_Comm_c2f(MPI_COMM_SELF);
    CALL(mpi_barrier_, &self, &error);
}

static int count_same(word rounds[ROUNDS][WORDS], int place, word value)
{
    int same = 0;
    for (int round = 0; round < ROUNDS; round++)
        same += rounds[round][place] == value;
    return same;
}

static void *compare_ways(void *label)
{
    /* They take turns at going first, as MPI's free lists alternate too. */
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        round_number = turn / 2;
        way = (turn + round_number) % 2;
        make_calls();
    }
    for (int call = 0; call < step; call++) {
        int written = 0, different = 0, at_first = 0;
        for (int place = 0; place < WORDS; place++) {
            word bare = left[call][BARE][ROUNDS - 1][place];
            written += bare != PAINT;
            if (count_same(left[call][BARE], place, bare) < ROUNDS - 1)
                continue;
            different += count_same(left[call][RECORDED], place, bare) == 0;
            at_first += bare == PAINT && left[call][RECORDED][0][place] != PAINT;
        }
        printf("%s, %s: %d written, %d different, %d more at first\n", (char *)label, names[call], written,
               different, at_first);
    }
    return NULL;
}

static jmp_buf landing;

static void jump_out(MPI_Comm *comm, int *code, ...)
{
    longjmp(landing, 1);
}

static void leave_a_call(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    if (!setjmp(landing))
        MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_SELF);
}

static void *library_after_recorder(const char *name)
{
    Dl_info info;
    dladdr(real_dlsym(RTLD_DEFAULT, name), &info);
    return dlopen(info.dli_fname, RTLD_LAZY);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    real_dlsym = dlvsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym", "GLIBC_2.2.5");
    library = library_after_recorder("MPI_Wtime");
    fortran_library = library_after_recorder("mpi_wtime_");
    compare_ways("main thread");
    pthread_t thread;
    pthread_create(&thread, NULL, compare_ways, "second thread");
    pthread_join(thread, NULL);
    leave_a_call();
    compare_ways("after a jump");
    return MPI_Finalize();
}
