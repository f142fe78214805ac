#include "target/interruption.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum { MOST_BYTES_A_CALL = 0x7ffff000, SYSCALL_OPCODE = 0x050f, SYSCALL_BYTES = 2, KMSG_MINOR = 11 };

bool call_resumes_exactly(long call)
{
    switch (call) {
    case NO_SYSTEM_CALL:
    case SYS_clock_nanosleep:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return false;
    }
}

bool call_may_be_partial(const struct kernel_entry *entry)
{
    switch (entry->call) {
    case SYS_recvfrom:
        return entry->arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return entry->arguments[2] & MSG_WAITALL;
    case SYS_copy_file_range:
    case SYS_io_getevents:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_splice:
    case SYS_write:
    case SYS_writev:
        return true;
    default:
        return false;
    }
}

/* EINTR means that a call has done nothing, except that close has given up its descriptor. */
bool call_needs_restart(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax >= 0 && registers->orig_rax != SYS_close &&
           (long)registers->rax == -EINTR;
}

struct open_file {
    pid_t tid;
    int number;
    char path[64];
    struct stat status; /* zeros when unknown */
};

static struct open_file file_of(pid_t tid, uint64_t number)
{
    struct open_file file = { .tid = tid, .number = (int)number };
    snprintf(file.path, sizeof file.path, "/proc/%d/fd/%d", tid, file.number);
    if (stat(file.path, &file.status) != 0)
        file.status = (struct stat){ 0 };
    return file;
}

/* Pipes and sockets that do not block come back short by themselves, and for no other reason. */
static bool takes_all(struct open_file file)
{
    bool is_channel = S_ISFIFO(file.status.st_mode) || S_ISSOCK(file.status.st_mode);
    return !is_channel || !(procfs_file_flags(file.tid, file.number) & O_NONBLOCK);
}

/* Unlike a pipe, a terminal or a file of /proc, which gives what it has and would then block. */
static bool gives_all(struct open_file file)
{
    if (S_ISCHR(file.status.st_mode))
        return major(file.status.st_rdev) == MEM_MAJOR && minor(file.status.st_rdev) != KMSG_MINOR;
    return S_ISREG(file.status.st_mode) && file.status.st_size > 0;
}

/* On any other socket, a second receive would take the next message. */
static bool is_stream(struct open_file file)
{
    char protocol[32] = "";
    getxattr(file.path, "system.sockprotoname", protocol, sizeof protocol - 1);
    if (g_str_has_prefix(protocol, "UNIX"))
        return procfs_unix_socket_type(file.tid, file.status.st_ino) == SOCK_STREAM;
    return strstr(protocol, "TCP") != NULL;
}

static bool read_word(pid_t tid, uint64_t address, uint64_t *ret)
{
    errno = 0;
    *ret = ptrace(PTRACE_PEEKDATA, tid, address, NULL);
    return errno == 0;
}

/* These three turn a call that takes iovecs into the plain one that moves a single piece. */
static void from_vector(struct remainder *remainder, long plain)
{
    remainder->call = plain;
    remainder->vector = remainder->arguments[1];
    remainder->vector_count = remainder->arguments[2];
    remainder->arguments[2] = 0;
}

static void from_positioned_vector(struct remainder *remainder, long plain, long positioned)
{
    from_vector(remainder, (long)remainder->arguments[3] == -1 ? plain : positioned);
}

static void from_message(struct remainder *remainder, long plain)
{
    uint64_t header = remainder->arguments[1];
    remainder->call = plain;
    remainder->arguments[3] = remainder->arguments[2];
    remainder->arguments[2] = 0;
    if (!read_word(remainder->tid, header + offsetof(struct msghdr, msg_iov), &remainder->vector) ||
        !read_word(remainder->tid, header + offsetof(struct msghdr, msg_iovlen), &remainder->vector_count))
        remainder->vector_count = 0;
}

static void make_plain(struct remainder *remainder)
{
    long call = remainder->call;
    bool has_no_flags = (int)remainder->arguments[5] == 0;
    if (call == SYS_readv || call == SYS_writev)
        from_vector(remainder, call == SYS_readv ? SYS_read : SYS_write);
    else if (call == SYS_preadv || (call == SYS_preadv2 && has_no_flags))
        from_positioned_vector(remainder, SYS_read, SYS_pread64);
    else if (call == SYS_pwritev || (call == SYS_pwritev2 && has_no_flags))
        from_positioned_vector(remainder, SYS_write, SYS_pwrite64);
    else if (call == SYS_recvmsg || call == SYS_sendmsg)
        from_message(remainder, call == SYS_recvmsg ? SYS_recvfrom : SYS_sendto);
}

/* Says where the call has its buffer, length and offset. False for one that moves no data. */
static bool lay_out(struct remainder *remainder)
{
    switch (remainder->call) {
    case SYS_pread64:
    case SYS_pwrite64:
        remainder->offset_at = 3;
        G_GNUC_FALLTHROUGH;
    case SYS_read:
    case SYS_recvfrom:
    case SYS_sendto:
    case SYS_write:
        remainder->buffer_at = 1;
        remainder->length_at = 2;
        return true;
    case SYS_getrandom:
        remainder->buffer_at = 0;
        remainder->length_at = 1;
        return true;
    case SYS_sendfile: /* the kernel has moved these three's offsets on */
        remainder->length_at = 3;
        return true;
    case SYS_copy_file_range:
    case SYS_splice:
        remainder->length_at = 4;
        return true;
    default:
        return false;
    }
}

/* Whether the call goes on to its end when nothing disturbs it. Adapts its arguments to a later piece. */
static bool would_go_on(struct remainder *remainder)
{
    uint64_t *arguments = remainder->arguments;
    struct open_file file = file_of(remainder->tid, arguments[0]);
    switch (remainder->call) {
    case SYS_pread64:
    case SYS_read:
        return gives_all(file);
    case SYS_recvfrom:
        arguments[4] = arguments[5] = 0;
        return (arguments[3] & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) ==
                   MSG_WAITALL &&
               takes_all(file) && is_stream(file);
    case SYS_sendto:
        arguments[3] = (arguments[3] & ~MSG_FASTOPEN) | MSG_NOSIGNAL;
        arguments[4] = arguments[5] = 0;
        return !(arguments[3] & MSG_DONTWAIT) && takes_all(file);
    case SYS_sendfile: /* into a pipe it moves only what fits */
        return !S_ISFIFO(file.status.st_mode) && takes_all(file);
    case SYS_splice: /* once it has moved something, it does not wait for the pipe */
        arguments[5] |= SPLICE_F_NONBLOCK;
        return S_ISFIFO(file.status.st_mode) && takes_all(file_of(remainder->tid, arguments[2]));
    case SYS_copy_file_range:
    case SYS_getrandom:
        return true;
    default:
        return takes_all(file);
    }
}

static bool find_piece(struct remainder *remainder)
{
    while (remainder->done - remainder->before >= remainder->length) {
        uint64_t at = remainder->vector;
        remainder->before += remainder->length;
        if (remainder->vector_count == 0 ||
            !read_word(remainder->tid, at + offsetof(struct iovec, iov_base), &remainder->base) ||
            !read_word(remainder->tid, at + offsetof(struct iovec, iov_len), &remainder->length))
            return false;
        remainder->vector += sizeof(struct iovec);
        remainder->vector_count--;
    }
    return remainder->done < MOST_BYTES_A_CALL;
}

bool remainder_find(pid_t tid, const struct user_regs_struct *registers, struct remainder *ret)
{
    *ret = (struct remainder){ .tid = tid,
                               .original = *registers,
                               .done = registers->rax,
                               .call = (long)registers->orig_rax,
                               .arguments = { registers->rdi, registers->rsi, registers->rdx, registers->r10,
                                              registers->r8, registers->r9 },
                               .buffer_at = -1,
                               .offset_at = -1 };
    uint64_t code;
    if (ret->call < 0 || (long)registers->rax <= 0 ||
        !read_word(tid, registers->rip - SYSCALL_BYTES, &code) || (uint16_t)code != SYSCALL_OPCODE)
        return false;
    make_plain(ret);
    if (!lay_out(ret))
        return false;
    ret->base = ret->buffer_at >= 0 ? ret->arguments[ret->buffer_at] : 0;
    ret->length = ret->arguments[ret->length_at];
    return find_piece(ret) && would_go_on(ret);
}

bool remainder_next(struct remainder *remainder, struct user_regs_struct *ret)
{
    if (!find_piece(remainder))
        return false;
    uint64_t arguments[G_N_ELEMENTS(remainder->arguments)], within = remainder->done - remainder->before;
    memcpy(arguments, remainder->arguments, sizeof arguments);
    arguments[remainder->length_at] = MIN(remainder->length - within, MOST_BYTES_A_CALL - remainder->done);
    if (remainder->buffer_at >= 0)
        arguments[remainder->buffer_at] = remainder->base + within;
    if (remainder->offset_at >= 0)
        arguments[remainder->offset_at] += remainder->done;
    *ret = remainder->original;
    ret->rip -= SYSCALL_BYTES;
    ret->orig_rax = NO_SYSTEM_CALL;
    ret->rax = remainder->call;
    ret->rdi = arguments[0];
    ret->rsi = arguments[1];
    ret->rdx = arguments[2];
    ret->r10 = arguments[3];
    ret->r8 = arguments[4];
    ret->r9 = arguments[5];
    return true;
}
