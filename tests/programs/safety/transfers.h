/* Large transfers of each kind that a signal cuts short. A child is at the other end of each channel, and
 * whoever receives checks every byte. */
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { BYTES = 8 << 20, PIPE_BYTES = 1 << 20 };

/* The first seven send, and the next two receive. */
enum kind {
    PIPE,
    WRITEV,
    UNIX_SEND,
    TCP_SENDMSG,
    TTY,
    SENDFILE_SOCKET,
    SPLICE,
    WAITALL,
    TCP_RECVMSG,
    SENDFILE,
    COPY_FILE_RANGE,
    GETRANDOM,
    URANDOM,
    ZERO,
    ZERO_PREADV,
    KINDS
};

static uint32_t pattern[BYTES / sizeof(uint32_t)];
static char landing[BYTES];

struct transfer {
    enum kind kind;
    int fd; /* the channel, the device, or the file that is written */
    int file; /* holds the pattern */
    int pipe[2];
    pid_t peer;
};

static inline void require(bool success)
{
    if (!success)
        abort();
}

static inline void connect_over_tcp(int ends[2])
{
    struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0 &&
            getsockname(listener, (void *)&address, &(socklen_t){ sizeof address }) == 0 &&
            connect(ends[1], (void *)&address, sizeof address) == 0);
    ends[0] = accept(listener, NULL, NULL);
    close(listener);
}

static inline void open_terminal(int ends[2])
{
    struct termios mode;
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
    require(unlockpt(ends[0]) == 0);
    ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
    require(tcgetattr(ends[1], &mode) == 0);
    cfmakeraw(&mode);
    require(tcsetattr(ends[1], TCSANOW, &mode) == 0);
}

static inline size_t size_of(enum kind kind)
{
    return kind == SPLICE || kind == TTY ? PIPE_BYTES : BYTES;
}

static inline void be_peer(enum kind kind, int fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t size = size_of(kind);
    for (ssize_t at = 0, count;; at = (at + count) % (ssize_t)size) {
        const char *expected = (char *)pattern + at;
        count = kind >= WAITALL ? send(fd, expected, size - at, MSG_NOSIGNAL) : read(fd, landing, size - at);
        if (count <= 0)
            _exit(0);
        if (kind < WAITALL && memcmp(landing, expected, count) != 0)
            _exit(1);
    }
}

static inline void open_channel(struct transfer *transfer)
{
    int ends[2];
    enum kind kind = transfer->kind;
    if (kind == PIPE || kind == WRITEV)
        require(pipe(ends) == 0 && fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES) > 0);
    else if (kind == TCP_SENDMSG || kind == TCP_RECVMSG)
        connect_over_tcp(ends);
    else if (kind == TTY)
        open_terminal(ends);
    else
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    transfer->peer = fork();
    if (transfer->peer == 0) {
        close(ends[1]);
        be_peer(kind, ends[0]);
    }
    close(ends[0]);
    transfer->fd = ends[1];
}

static inline struct transfer transfer_open(enum kind kind)
{
    struct transfer transfer = { .kind = kind, .file = memfd_create("pattern", 0) };
    for (uint32_t i = 0; i < sizeof pattern / sizeof *pattern; i++)
        pattern[i] = i * 2654435761U;
    for (ssize_t at = 0; at < BYTES;)
        at += write(transfer.file, (char *)pattern + at, BYTES - at);
    require(pipe(transfer.pipe) == 0 && fcntl(transfer.pipe[0], F_SETPIPE_SZ, PIPE_BYTES) > 0);
    if (kind < SENDFILE)
        open_channel(&transfer);
    else if (kind <= COPY_FILE_RANGE)
        transfer.fd = memfd_create("copy", 0);
    else
        transfer.fd = open(kind >= ZERO ? "/dev/zero" : "/dev/urandom", O_RDONLY);
    return transfer;
}

static inline ssize_t transfer_call(const struct transfer *transfer)
{
    int fd = transfer->fd;
    off_t from = 0, to = 0;
    char *bytes = transfer->kind < WAITALL ? (char *)pattern : landing;
    struct iovec pieces[] = {
        { bytes, 1001 }, { NULL, 0 }, { bytes + 1001, BYTES / 2 - 1001 }, { bytes + BYTES / 2, BYTES / 2 }
    };
    struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 4 };
    switch (transfer->kind) {
    case PIPE:
    case TTY:
        return write(fd, bytes, size_of(transfer->kind));
    case WRITEV:
        return writev(fd, pieces, 4);
    case UNIX_SEND:
        return send(fd, bytes, BYTES, 0);
    case TCP_SENDMSG:
        return sendmsg(fd, &message, 0);
    case SPLICE:
        require(write(transfer->pipe[1], bytes, PIPE_BYTES) == PIPE_BYTES);
        return splice(transfer->pipe[0], NULL, fd, NULL, BYTES, 0);
    case WAITALL:
        return recv(fd, bytes, BYTES, MSG_WAITALL);
    case TCP_RECVMSG:
        return recvmsg(fd, &message, MSG_WAITALL);
    case SENDFILE:
    case SENDFILE_SOCKET:
        lseek(fd, 0, SEEK_SET);
        return sendfile(fd, transfer->file, &from, BYTES);
    case COPY_FILE_RANGE:
        return copy_file_range(transfer->file, &from, fd, &to, BYTES, 0);
    case GETRANDOM:
        return getrandom(bytes, BYTES, 0);
    case ZERO_PREADV:
        return preadv(fd, pieces, 4, 0);
    default:
        return read(fd, bytes, BYTES);
    }
}

/* False if it came back short, or with the wrong bytes. Checking one word in each 64 kB keeps it
 * quick. */
static inline bool transfer_once(const struct transfer *transfer)
{
    enum { STRIDE = 64 << 10, MARK = 8 };
    static const char unwritten[MARK] = "missing";
    for (size_t at = STRIDE - MARK; at < BYTES; at += STRIDE)
        memcpy(landing + at, unwritten, MARK);
    bool is_right = transfer_call(transfer) == (ssize_t)size_of(transfer->kind);
    for (size_t at = STRIDE - MARK; at < BYTES; at += STRIDE) {
        if (transfer->kind >= GETRANDOM)
            is_right &= memcmp(landing + at, unwritten, MARK) != 0;
        else if (transfer->kind == WAITALL || transfer->kind == TCP_RECVMSG)
            is_right &= memcmp(landing + at, (char *)pattern + at, MARK) == 0;
    }
    return is_right;
}

/* False if the wrong bytes arrived. */
static inline bool transfer_close(const struct transfer *transfer)
{
    int status = 0;
    bool is_right = (transfer->kind != SENDFILE && transfer->kind != COPY_FILE_RANGE) ||
                    (pread(transfer->fd, landing, BYTES, 0) == BYTES && memcmp(landing, pattern, BYTES) == 0);
    close(transfer->fd);
    close(transfer->file);
    close(transfer->pipe[0]);
    close(transfer->pipe[1]);
    if (transfer->peer)
        waitpid(transfer->peer, &status, 0);
    return is_right && status == 0;
}
