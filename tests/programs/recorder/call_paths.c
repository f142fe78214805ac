/* Makes collectives by many paths, and writes each one's true path to the file `truth.RANK`: the
 * communicator's name, the call, and the lines from the innermost. Then rank 0 sleeps, and the others exit.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static void
#define AT(call) (lines[depth++] = __LINE__, (void)(call), depth--)

static __thread int lines[64], depth;
static FILE *truth;
static MPI_Comm comm;
static const char *name;

static void use(const char *new_name)
{
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_name(comm, name = new_name);
}

static void tell(const char *call)
{
    fprintf(truth, "%s %s", name, call);
    for (int i = depth; i-- > 0;)
        fprintf(truth, " %d", lines[i]);
    fputc('\n', truth);
}

FRAME barrier(void)
{
    AT((tell("MPI_Barrier"), MPI_Barrier(comm)));
}

FRAME sum(void)
{
    int one = 1;
    AT((tell("MPI_Allreduce"), MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm)));
}

/* These two reach the wrapper at the same depth. */
FRAME norm(void)
{
    AT(sum());
}

FRAME dot(void)
{
    AT(sum());
}

FRAME with_alloca(size_t size)
{
    char *room = memset(alloca(size), 0, size);
    AT(size % 3 ? norm() : dot());
    __asm__ volatile("" : : "r"(room) : "memory");
}

FRAME realigned(size_t size)
{
    _Alignas(64) char fixed[64];
    char room[size];
    AT(with_alloca(size));
    __asm__ volatile("" : : "r"(room), "r"(fixed) : "memory");
}

FRAME descend(unsigned turns, int levels)
{
    if (levels == 0)
        AT(barrier());
    else if (turns & 1)
        AT(descend(turns >> 1, levels - 1));
    else
        AT((__extension__({ __asm__ volatile("nop"); }), descend(turns >> 1, levels - 1)));
}

static void *in_thread(void *unused)
{
    AT(realigned(100));
    return unused;
}

static void in_coroutine(void)
{
    AT(dot());
}

static void run_coroutine(void)
{
    static char stack[1 << 18];
    ucontext_t ours, theirs;
    getcontext(&theirs);
    theirs.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    theirs.uc_link = &ours;
    makecontext(&theirs, in_coroutine, 0);
    swapcontext(&ours, &theirs);
}

/* Its unwind rule points at an address that is not mapped. */
void with_false_rule(void (*function)(void));
__asm__(".pushsection .text.unlikely, \"ax\"\n"
        "with_false_rule: .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa %rbp, 16\n"
        "    movabs $0x7ffffffff800, %rbp\n"
        "    call *%rdi\n"
        "    pop %rbp\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection\n");

static int on_delete(MPI_Comm deleted, int key, void *value, void *state)
{
    (void)deleted, (void)key, (void)value, (void)state;
    AT(barrier());
    return MPI_SUCCESS;
}

FRAME through_callback(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_SELF, &other);
    MPI_Comm_set_attr(other, key, NULL);
    AT(MPI_Comm_free(&other));
}

FRAME solve(int iterations)
{
    AT(norm());
    for (int i = 0; i < iterations; i++) {
        AT(dot());
        AT(barrier());
    }
}

FRAME time_steps(void)
{
    for (int step = 0; step < 12000; step++) {
        AT(solve(5));
        if (step % 10 == 0)
            AT(barrier());
        if (step % 25 == 0)
            AT(dot());
        if (step == 60)
            AT(norm());
    }
}

/* The second library takes the addresses of the first. */
FRAME through_library(const char *path, int is_kept)
{
    void *library = dlopen(path, RTLD_NOW);
    AT(((void (*)(void (*)(void)))dlsym(library, "call_back"))(barrier));
    if (!is_kept)
        dlclose(library);
}

int main(int argc, char **argv)
{
    int rank, provided;
    char file[32];
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(file, sizeof file, "truth.%d", rank);
    truth = fopen(file, "w");

    use("regular");
    AT(time_steps());
    use("irregular");
    for (int i = 0; i < 70000; i++)
        AT(descend(random(), 4));
    for (int i = 0; i < 2 * 40000; i++) {
        if (i % 40000 == 0)
            use(i ? "third" : "second");
        AT(descend(random(), 2));
    }
    use("unloaded");
    AT(through_library(argv[1], 0));
    use("loaded");
    AT(through_library(argv[2], 1));
    use("odd");
    for (size_t size = 1; size < 100000; size *= 2)
        AT(realigned(size + size / 4));
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    run_coroutine();
    with_false_rule(dot);
    AT(through_callback());
    use("last");
    AT(norm());
    for (int i = 0; i < 3; i++)
        AT(dot());

    fclose(truth);
    printf("rank %d is %d\n", rank, getpid());
    fflush(stdout);
    while (rank == 0)
        pause();
    return 0;
}
