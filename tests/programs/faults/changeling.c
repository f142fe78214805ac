/*
 * Stands in for a rank that changes under a look. With "exec" it starts threads and has one of them run the
 * program anew, for ever. With "vfork" it cannot be interrupted until there is a file named "go", while
 * another thread signals itself without a pause, and aborts if a signal is lost.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *doze(void *unused)
{
    for (;;)
        pause();
}

static void *start_anew(void *program)
{
    usleep(3000);
    if (access("go", F_OK) == 0)
        _exit(0);
    execl(program, program, "again", NULL);
    abort();
}

static volatile sig_atomic_t was_signalled;

static void note_signal(int number)
{
    was_signalled = 1;
}

static void *signal_self(void *unused)
{
    for (signal(SIGUSR1, note_signal);; was_signalled = 0)
        if (raise(SIGUSR1) != 0 || !was_signalled)
            abort();
}

static void wait_for_child(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, signal_self, NULL);
    // NOLINTBEGIN(clang-analyzer-*): the child lingers on purpose
    if (vfork() == 0) {
        while (access("go", F_OK) != 0)
            usleep(10000);
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*)
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "again") != 0)
        dprintf(STDOUT_FILENO, "rank %s is %d\n", getenv("PMI_RANK"), getpid());
    if (strcmp(argv[1], "vfork") == 0) {
        wait_for_child();
        return 0;
    }
    pthread_t thread;
    for (int i = 0; i < 16; i++)
        pthread_create(&thread, NULL, doze, NULL);
    pthread_create(&thread, NULL, start_anew, argv[0]);
    doze(NULL);
}
