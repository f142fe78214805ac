/* A call sleeps half way to its goal, and an ignored signal wakes it while it is traced. To the call that is
 * the same as a stop, but it needs no race. */
#include "common/procfs.h"
#include "target/tracer.h"
#include "tests/programs/safety/transfers.h"
#include "tests/unit/unit.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/syscall.h>

enum { MESSAGES = 1000, TIMEOUT_MS = 10000, NOT_IN_THIS_KERNEL = 77 };

/* The caller has the second of each, on which one byte has arrived. */
static int ends[2], later_ends[2];
static char received[8];

static void open_datagrams(int *pair)
{
    require(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
}

static void open_unix_stream(int *pair)
{
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
}

static bool has_both(ssize_t count)
{
    return count == 2 && strcmp(received, "ab") == 0;
}

static bool peek(void)
{
    return has_both(recv(ends[1], received, 2, MSG_PEEK | MSG_WAITALL));
}

static bool read_to_low_water_mark(void)
{
    setsockopt(ends[1], SOL_SOCKET, SO_RCVLOWAT, &(int){ 2 }, sizeof(int));
    return has_both(read(ends[1], received, sizeof received));
}

static bool read_terminal(void)
{
    struct termios mode;
    tcgetattr(ends[1], &mode);
    mode.c_cc[VMIN] = 2;
    tcsetattr(ends[1], TCSANOW, &mode);
    return has_both(read(ends[1], received, sizeof received));
}

static bool receive_messages(void)
{
    struct iovec pieces[] = { { received, 1 }, { received + 1, 1 } };
    struct mmsghdr messages[] = { { .msg_hdr = { .msg_iov = pieces, .msg_iovlen = 1 } },
                                  { .msg_hdr = { .msg_iov = pieces + 1, .msg_iovlen = 1 } } };
    return has_both(recvmmsg(ends[1], messages, 2, 0, NULL)) && messages[1].msg_len == 1;
}

static bool send_messages(void)
{
    static struct mmsghdr messages[MESSAGES];
    struct iovec piece = { pattern, 1000 };
    for (int i = 0; i < MESSAGES; i++)
        messages[i].msg_hdr = (struct msghdr){ .msg_iov = &piece, .msg_iovlen = 1 };
    return sendmmsg(ends[1], messages, MESSAGES, 0) == MESSAGES && messages[MESSAGES - 1].msg_len == 1000;
}

static bool write_with_flags(void)
{
    return pwritev2(ends[1], &(struct iovec){ pattern, BYTES }, 1, -1, RWF_DSYNC) == BYTES;
}

static bool await_events(void)
{
    aio_context_t context = 0;
    struct iocb polls[] = {
        { .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = ends[1], .aio_buf = POLLIN },
        { .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = later_ends[1], .aio_buf = POLLIN, .aio_data = 1 }
    };
    struct io_event events[3] = { 0 };
    if (syscall(SYS_io_setup, 3, &context) != 0)
        _exit(NOT_IN_THIS_KERNEL);
    syscall(SYS_io_submit, context, 2, (struct iocb *[]){ polls, polls + 1 });
    return syscall(SYS_io_getevents, context, 2, 3, events, NULL) == 2 && events[1].data == 1;
}

static bool await_ring(void)
{
    struct io_uring_params ring = { 0 };
    int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);
    if (fd < 0)
        _exit(NOT_IN_THIS_KERNEL);
    char *queues = mmap(NULL, ring.sq_off.array + 4, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    *entry =
        (struct io_uring_sqe){ .opcode = IORING_OP_POLL_ADD, .fd = later_ends[1], .poll_events = POLLIN };
    queues[ring.sq_off.tail] = 1;
    return syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1 &&
           queues[ring.cq_off.tail] == 1;
}

/* SIGPIPE would end it. */
static bool write_until_closed(void)
{
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ 4096 }, sizeof(int));
    ssize_t count = write(ends[1], pattern, BYTES);
    return count > 0 && count < BYTES;
}

static void send_second(void)
{
    require(write(ends[0], "b", 1) == 1 && write(later_ends[0], "b", 1) == 1);
}

static void drain(void)
{
    close(ends[1]);
    while (read(ends[0], landing, BYTES) > 0)
        continue;
}

static void open_packets(int *pair)
{
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
}

static void hang_up(void)
{
    shutdown(ends[1], SHUT_WR);
}

static const struct {
    void (*open)(int *pair);
    bool (*call)(void);
    long number;
    void (*let_it_end)(void);
} cases[] = {
    { connect_over_tcp, peek, SYS_recvfrom, send_second },
    { open_unix_stream, read_to_low_water_mark, SYS_read, send_second },
    { open_terminal, read_terminal, SYS_read, send_second },
    { open_datagrams, receive_messages, SYS_recvmmsg, send_second },
    { open_packets, send_messages, SYS_sendmmsg, drain },
    { open_unix_stream, write_with_flags, SYS_pwritev2, drain },
    { open_datagrams, await_events, SYS_io_getevents, send_second },
    { open_datagrams, await_ring, SYS_io_uring_enter, send_second },
    { connect_over_tcp, write_until_closed, SYS_write, hang_up },
};

/* False if it has ended instead. */
static bool await_sleep(pid_t pid, uint64_t after_switches)
{
    for (; procfs_state(pid) != 'Z'; g_usleep(1000))
        if (procfs_switches(pid, procfs_usage(pid)) > after_switches && procfs_state(pid) == 'S')
            return true;
    return false;
}

static bool await_call(pid_t pid, long number)
{
    for (struct syscall_state entry; await_sleep(pid, 0); g_usleep(1000))
        if (procfs_syscall(pid, &entry) && entry.call == number)
            return true;
    return false;
}

START_TEST(a_call_that_is_woken_half_way_ends_as_it_would_have)
{
    cases[_i].open(ends);
    open_datagrams(later_ends);
    require(write(ends[0], "a", 1) == 1 && poll(&(struct pollfd){ ends[1], POLLIN, 0 }, 1, -1) == 1);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        signal(SIGPIPE, SIG_DFL);
        _exit(!cases[_i].call());
    }
    if (await_call(pid, cases[_i].number)) {
        struct tracer *tracer = tracer_start(&(struct stop_request){ .pid = pid, .tid = pid }, 1);
        tracer_wait(tracer, TIMEOUT_MS);
        uint64_t switches = procfs_switches(pid, procfs_usage(pid));
        kill(pid, SIGWINCH);
        if (await_sleep(pid, switches))
            cases[_i].let_it_end();
        tracer_end(tracer);
    }
    int status;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_msg(status == 0 || status == W_EXITCODE(NOT_IN_THIS_KERNEL, 0), "status %#x", status);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_call_that_is_woken_half_way_ends_as_it_would_have, 0, G_N_ELEMENTS(cases));
}
