/* Rank i waits outside MPI in the way that argument i + 1 names. With "barrier" it waits for the others, and
 * with "holder" it does so while it has the locks that they want. Run it in an empty directory. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <fcntl.h>
#include <malloc.h>
#include <mpi.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t mesh_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static pthread_mutex_t *shared_lock;
static omp_lock_t cell_lock;
static char byte;

static void lock_range(int command, off_t start)
{
    fcntl(open("ranges", O_RDWR | O_CREAT, 0600), command,
          &(struct flock){ .l_type = F_WRLCK, .l_start = start, .l_len = 10 });
}

static void lock_file(const char *path)
{
    flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
}

static void take_shared_locks(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared_lock, &attributes);
    pthread_mutex_lock(shared_lock);
    lock_file("results");
    lock_range(F_SETLKW, 0);
    lock_range(F_OFD_SETLKW, 100);
}

static int open_fifo(const char *path, int flags)
{
    mkfifo(path, 0600);
    return open(path, flags);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);
    *address = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    if (bind(server, (struct sockaddr *)address, sizeof *address) != 0)
        abort();
    getsockname(server, (struct sockaddr *)address, &(socklen_t){ sizeof *address });
    listen(server, 1);
    return server;
}

/* A child accepts the connection, and says nothing until the rank has ended. */
static int connect_to_child(int server, const void *address, socklen_t size)
{
    if (fork() == 0)
        _exit((int)read(accept(server, NULL, NULL), &byte, 1));
    int client = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    if (connect(client, address, size) != 0)
        abort();
    return client;
}

static void wait_for_descriptor(const char *how)
{
    struct sockaddr_in address;
    struct sockaddr_un path = { AF_UNIX, "service" };
    int ends[2];
    if (!strcmp(how, "stdin")) {
        scanf("%c", &byte);
    } else if (!strcmp(how, "fifo-open")) {
        open_fifo("unopened", O_RDONLY);
    } else if (!strcmp(how, "fifo-poll")) {
        poll(&(struct pollfd){ open_fifo("polled", O_RDWR), POLLIN }, 1, 1000000);
    } else if (!strcmp(how, "own-pipe") && pipe(ends) == 0) {
        read(ends[0], &byte, 1);
    } else if (!strcmp(how, "popen")) {
        fgetc(popen("exec sleep 1000", "r"));
    } else if (!strcmp(how, "terminal")) {
        int master = posix_openpt(O_RDWR | O_NOCTTY);
        unlockpt(master);
        read(open(ptsname(master), O_RDONLY | O_NOCTTY), &byte, 1);
    } else if (!strcmp(how, "accept")) {
        int server = listen_on_loopback(&address);
        fd_set set = { 0 };
        FD_SET(server, &set);
        select(server + 1, &set, NULL, NULL, NULL);
    } else if (!strcmp(how, "tcp")) {
        int poller = epoll_create1(0),
            client = connect_to_child(listen_on_loopback(&address), &address, sizeof address);
        struct epoll_event event = { EPOLLIN };
        epoll_ctl(poller, EPOLL_CTL_ADD, client, &event);
        epoll_wait(poller, &event, 1, -1);
    } else if (!strcmp(how, "unix")) {
        int server = socket(AF_UNIX, SOCK_STREAM, 0);
        if (bind(server, (struct sockaddr *)&path, sizeof path) != 0)
            abort();
        listen(server, 1);
        recv(connect_to_child(server, &path, sizeof path), &byte, 1, 0);
    }
}

static void *hold_table(void *how)
{
    pthread_mutex_lock(&table_lock);
    pthread_rwlock_wrlock(&mesh_lock);
    pthread_barrier_wait(&both);
    if (!strcmp(how, "mutex-cycle"))
        pthread_mutex_lock(&log_lock);
    if (strcmp(how, "mutex-ended") != 0)
        sleep(1000); /* the holder */
    return NULL;
}

static void wait_for_thread(char *how)
{
    pthread_t thread;
    pthread_mutex_lock(&log_lock);
    if (!strcmp(how, "mutex-own"))
        pthread_mutex_lock(&log_lock);
    if (!strcmp(how, "mutex-idle")) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1)
            pthread_mutex_lock(&table_lock);
        pthread_mutex_lock(&table_lock);
    }
    if (!strcmp(how, "condition"))
        pthread_cond_wait(&never, &log_lock);
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, hold_table, how);
    pthread_barrier_wait(&both);
    if (!strcmp(how, "join"))
        pthread_join(thread, NULL);
    if (!strcmp(how, "rwlock"))
        pthread_rwlock_rdlock(&mesh_lock);
    pthread_mutex_lock(&table_lock);
}

static void count(void)
{
#pragma omp critical(tally)
    byte++;
}

static void wait_in_openmp(const char *how)
{
    omp_init_lock(&cell_lock);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1) {
        if (!strcmp(how, "omp-barrier")) {
#pragma omp barrier /* the barrier */
        } else if (!strcmp(how, "omp-critical")) {
#pragma omp critical(tally)
            count();
        } else if (!strcmp(how, "omp-lock")) {
            omp_set_lock(&cell_lock);
            omp_set_lock(&cell_lock); /* the second lock */
        } else {
            sleep(1000); /* the slow thread */
        }
        byte++;
    }
}

/* NOLINTBEGIN(bugprone-signal-handler): this is the mistake. */
static void allocate(int number)
{
    void *volatile text = malloc(5000 + number);
    free(text);
}
/* NOLINTEND(bugprone-signal-handler) */

/* malloc_stats() prints while it has malloc's lock, and the broken pipe then raises the signal. */
static void wait_in_handler(void)
{
    int ends[2];
    pipe(ends);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    signal(SIGPIPE, allocate);
    malloc_stats();
}

static void wait_outside(char *how)
{
    wait_for_descriptor(how);
    if (!strcmp(how, "system"))
        system("sleep 1000 31415926; true");
    else if (!strcmp(how, "flock"))
        lock_file("results");
    else if (!strcmp(how, "flock-own"))
        lock_file("twice"), lock_file("twice");
    else if (!strcmp(how, "fcntl"))
        lock_range(F_SETLKW, 105);
    else if (!strcmp(how, "ofd"))
        lock_range(F_OFD_SETLKW, 5);
    else if (!strcmp(how, "mutex-shared"))
        pthread_mutex_lock(shared_lock);
    else if (!strcmp(how, "handler"))
        wait_in_handler();
    else if (!strncmp(how, "omp-", strlen("omp-")))
        wait_in_openmp(how);
    else
        wait_for_thread(how);
}

int main(int argc, char **argv)
{
    int rank, provided, unit;
    MPI_Aint size;
    MPI_Win window;
    MPI_Comm node;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *how = argv[rank + 1];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Win_allocate_shared(sizeof *shared_lock, 1, MPI_INFO_NULL, node, &shared_lock, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &shared_lock);
    if (!strcmp(how, "holder"))
        take_shared_locks();
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(how, "holder") != 0 && strcmp(how, "barrier") != 0)
        wait_outside(how);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
