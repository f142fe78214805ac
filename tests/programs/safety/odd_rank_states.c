/* Two ranks do what the argument names, and say "ready". Then rank 0 sends tag 7, and both wait for tag 8. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every kind of character that can drive a terminal, forge a line or turn one around. */
#define CONTROLS "<\033[2J\a\b\r\n\t\177\xc2\x9b\xe2\x80\xae\x9b>"

static int rank;

static void fork_children(void)
{
    pid_t brief = fork();
    if (brief == 0)
        exit(MPI_Wtime() < 0);
    int status;
    waitpid(brief, &status, 0);
    if (status != 0 || system("true") != 0) // NOLINT(cert-env33-c)
        abort();
    if (fork() == 0)
        _exit(pause());
}

static void hang(void)
{
    char text[] = CONTROLS;
    if (rank == 0)
        MPI_Send(text, sizeof text, MPI_CHAR, 1, 7, MPI_COMM_WORLD);
    MPI_Recv(text, sizeof text, MPI_CHAR, 1 - rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "controls") == 0)
        MPI_Comm_set_name(MPI_COMM_WORLD, CONTROLS);
    else if (strcmp(mode, "fork") == 0)
        fork_children();
    dprintf(STDOUT_FILENO, "rank %d is %d, and ready\n", rank, getpid());
    hang();
    return MPI_Finalize();
}
