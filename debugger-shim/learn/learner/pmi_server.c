#include "learn/learner/pmi_server.h"

#include "learn/learner/learner.h"
#include "learn/learner/no_spin.h"
#include "learn/learner/test_pattern.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 8192, MAX_KEYS = 4096 };

static int rank_count = 1;
static struct shared_barrier {
    atomic_int arrivals;
    pthread_barrier_t barrier;
} * shared;
static struct pollfd sockets[TEST_RANKS];

static const char *const fixed_replies[][2] = {
    { "init", "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0" },
    { "get_maxes", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024" },
    { "get_appnum", "cmd=appnum rc=0 appnum=0" },
    { "get_universe_size", "cmd=universe_size rc=0 size=-1" },
    { "finalize", "cmd=finalize_ack rc=0" },
};

/* Returns a copy of what follows "NAME=" in a request, or of the empty string. */
static char *copy_field(const char *line, const char *name)
{
    const char *start = strstr(line, name);
    start = start ? start + strlen(name) : "";
    return strndup(start, strcspn(start, " \n"));
}

static void put(char *key, char *value)
{
    ENTRY *entry = hsearch((ENTRY){ key, NULL }, ENTER);
    if (!entry)
        fail("the library put too many keys into PMI");
    entry->data = value;
}

static void handle_request(int socket, const char *line)
{
    static int waiting;
    char *command = copy_field(line, "cmd="), *key = copy_field(line, " key=");
    for (size_t i = 0; i < sizeof fixed_replies / sizeof *fixed_replies; i++) {
        if (strcmp(command, fixed_replies[i][0]) == 0) {
            dprintf(socket, "%s\n", fixed_replies[i][1]);
            command[0] = '\0';
        }
    }
    if (strcmp(command, "get_my_kvsname") == 0) {
        dprintf(socket, "cmd=my_kvsname rc=0 kvsname=mpiwhy_%d\n", getpid());
    } else if (strcmp(command, "put") == 0) {
        put(strdup(key), copy_field(line, " value="));
        dprintf(socket, "cmd=put_result rc=0 msg=success\n");
    } else if (strcmp(command, "get") == 0) {
        const ENTRY *entry = hsearch((ENTRY){ key, NULL }, FIND);
        dprintf(socket, "cmd=get_result rc=%s value=%s\n", entry ? "0 msg=success" : "-1 msg=key_not_found",
                entry ? (const char *)entry->data : "unknown");
    } else if (strcmp(command, "barrier_in") == 0) {
        waiting = (waiting + 1) % rank_count;
        for (int rank = 0; waiting == 0 && rank < rank_count; rank++)
            dprintf(sockets[rank].fd, "cmd=barrier_out rc=0\n");
    } else if (command[0]) {
        exit(EXIT_FAILURE); /* an abort; the library has said why */
    }
    free(command);
    free(key);
}

/* A rank waits for the answer to each request, so a socket never holds more than one. */
static bool serve_request(int socket)
{
    char line[LINE_BYTES] = "";
    for (size_t length = 0; !strchr(line, '\n');) {
        ssize_t got = read(socket, line + length, sizeof line - 1 - length);
        if (got <= 0)
            return false;
        length += got;
    }
    handle_request(socket, line);
    return true;
}

static _Noreturn void serve(void)
{
    hcreate(MAX_KEYS);
    put("PMI_process_mapping", "(vector,(0,2,2))");
    for (int open = rank_count; open > 0 && poll(sockets, rank_count, -1) > 0;) {
        for (int rank = 0; rank < rank_count; rank++) {
            if (!sockets[rank].revents || serve_request(sockets[rank].fd))
                continue;
            int status = 0;
            if (wait(&status) < 0 || status != 0)
                exit(EXIT_FAILURE);
            sockets[rank].fd = -1;
            open--;
        }
    }
    exit(EXIT_SUCCESS);
}

static void set_number(const char *name, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, true);
}

int pmi_server_start_ranks(int count)
{
    rank_count = count;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail("out of memory");
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, count);
    if (count == 1)
        return 0;
    pid_t parent = getpid();
    for (int rank = 0; rank < count; rank++) {
        int ends[2];
        pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
        if (child < 0)
            fail("cannot start a process: %s", strerror(errno));
        close(ends[child != 0]);
        if (child == 0) {
            if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
                _exit(EXIT_FAILURE);
            set_number("PMI_FD", ends[1]);
            set_number("PMI_RANK", rank);
            set_number("PMI_SIZE", count);
            return rank;
        }
        sockets[rank] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
    }
    serve();
}

void ranks_barrier_polling(void (*idle)(void))
{
    static int expected;
    expected += rank_count;
    for (++shared->arrivals; shared->arrivals < expected; no_spin_sleep())
        idle();
}

void ranks_barrier(void)
{
    pthread_barrier_wait(&shared->barrier);
}
