/* Forks while another thread keeps the recorder busy. Each child ends its one thread, as a worker may. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 100, TIMEOUT_S = 10 };

static atomic_bool done;
static int ended;

static void *fork_children(void *unused)
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (int status = 0; ended < CHILDREN && status == 0; ended += status == 0) {
        pid_t child = fork();
        if (child == 0) {
            alarm(TIMEOUT_S);
            return dlsym(dlopen(NULL, RTLD_LAZY), "puts");
        }
        waitpid(child, &status, 0);
    }
    done = 1;
    return NULL;
}

static void skip_the_librarys_cleanup(void)
{
    _exit(0);
}

int main(int argc, char **argv)
{
    int level, cell;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    atexit(skip_the_librarys_cleanup);
    pthread_t forker;
    pthread_create(&forker, NULL, fork_children, NULL);
    while (!done)
        MPI_Recv(&cell, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    pthread_join(forker, NULL);
    dprintf(STDOUT_FILENO, "%d of %d children ended well\n", ended, CHILDREN);
    return MPI_Finalize();
}
