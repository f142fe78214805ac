/*
 * Stands in for a rank that changes under an inspection, until there is a file named "go". It aborts if it is
 * harmed. With "exec" it starts threads, and has one of them run the program anew. With "vfork" it cannot be
 * interrupted, while another thread signals itself without a pause. With "epoll" it computes, while two
 * threads sleep in calls which any signal would end.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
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

static void *sleep_in_epoll(void *unused)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
    abort();
}

static void *sleep_in_write(void *unused)
{
    static char bytes[1 << 20];
    int ends[2];
    if (pipe(ends) == 0)
        write(ends[1], bytes, sizeof bytes);
    abort();
}

static void wait_for_go(void)
{
    while (access("go", F_OK) != 0)
        usleep(10000);
}

static void wait_for_child(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, signal_self, NULL);
    // NOLINTBEGIN(clang-analyzer-*): the child lingers on purpose
    if (vfork() == 0) {
        wait_for_go();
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
    if (strcmp(argv[1], "epoll") == 0) {
        pthread_create(&thread, NULL, sleep_in_epoll, NULL);
        pthread_create(&thread, NULL, sleep_in_write, NULL);
        while (access("go", F_OK) != 0)
            continue;
        return 0;
    }
    for (int i = 0; i < 16; i++)
        pthread_create(&thread, NULL, doze, NULL);
    pthread_create(&thread, NULL, start_anew, argv[0]);
    for (;;)
        continue;
}
