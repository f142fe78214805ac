/* Rank 0 waits in a barrier. Each other rank gets a signal in the way that its argument names, and stays in
 * the handler. With "timer", rank 1 is in a timer's handler while ranks 0 and 2 wait for each other. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;
static volatile int zero, one = 1;

static void announce(void)
{
    (void)!write(1, "ready\n", 6);
}

static void stay(int number)
{
    announce();
    for (;;)
        sleep(number); // the handler
}

static void stay_with_info(int number, siginfo_t *info, void *context)
{
    stay(number);
}

static void crash_again(int number)
{
    raise(SIGUSR2); // the nested signal
}

static void meet(int number)
{
    announce();
    MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void handle(int number, void *handler, int flags, int blocks_all)
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
    if (blocks_all)
        sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void write_nowhere(void)
{
    *nowhere = 1; // the bad write
}

/* Leaves no earlier signal's number where the kernel would put this one's. */
static void await_timer(void)
{
    memset(alloca(1 << 16), 0xff, 1 << 16);
    ualarm(1000, 0);
}

/* MPI's own handler then waits to print its message. */
static void block_errors(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    while (write(ends[1], "x", 1) > 0)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
}

static void get_signal(const char *how)
{
    static char memory[1 << 16];
    stack_t alternate = { memory, .ss_size = sizeof memory };
    if (strcmp(how, "plain") == 0) {
        signal(SIGSEGV, stay);
        write_nowhere();
    } else if (strcmp(how, "alternate") == 0) {
        sigaltstack(&alternate, NULL);
        handle(SIGSEGV, stay_with_info, SA_SIGINFO | SA_ONSTACK, 1);
        write_nowhere();
    } else if (strcmp(how, "nested") == 0) {
        sigaltstack(&alternate, NULL);
        handle(SIGSEGV, crash_again, 0, 0);
        handle(SIGUSR2, stay, SA_ONSTACK, 0);
        write_nowhere();
    } else if (strcmp(how, "library") == 0) {
        block_errors();
        announce();
        write_nowhere();
    } else if (strcmp(how, "division") == 0) {
        handle(SIGFPE, stay, SA_NODEFER, 0);
        one = one / zero; // the division
    } else if (strcmp(how, "abort") == 0) {
        handle(SIGABRT, stay, 0, 1);
        abort(); // the abort
    } else if (strcmp(how, "meeting") == 0) {
        handle(SIGUSR1, meet, 0, 0);
        raise(SIGUSR1); // the raise
    } else {
        handle(SIGALRM, stay, 0, strcmp(how, "unknown") == 0);
        await_timer();
        for (;;)
            pause();
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0 && rank < argc)
        get_signal(argv[rank]);
    announce();
    if (strcmp(argv[1], "timer") == 0)
        MPI_Recv(NULL, 0, MPI_INT, 2 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
