#include "target/syscall_restart.h"

#include "target/fd_type.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MAX_BYTES_PER_CALL = 0x7ffff000, SYSCALL_OPCODE = 0x050f, SYSCALL_BYTES = 2 };
enum { RING_AWAITS_EVENTS = 1 }; /* IORING_ENTER_GETEVENTS */

bool syscall_resumes_exactly(long call)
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

bool syscall_may_be_partial(const struct syscall_state *entry)
{
    switch (entry->call) {
    case SYS_recvfrom:
        return entry->arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return entry->arguments[2] & MSG_WAITALL;
    case SYS_copy_file_range:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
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
bool syscall_needs_restart(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax >= 0 && registers->orig_rax != SYS_close &&
           (long)registers->rax == -EINTR;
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

/* The flags that are left out are hints, or matter only for writes to files, which no stop cuts short. */
static bool can_do_without_flags(const struct remainder *remainder)
{
    int flags = (int)remainder->arguments[5];
    if (flags & ~(RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_APPEND))
        return false;
    mode_t mode = fd_type_of(remainder->tid, remainder->arguments[0]).status.st_mode;
    return !flags || remainder->call == SYS_preadv2 || !(S_ISREG(mode) || S_ISBLK(mode));
}

static void convert_to_single_buffer(struct remainder *remainder)
{
    long call = remainder->call;
    if (call == SYS_readv || call == SYS_writev)
        from_vector(remainder, call == SYS_readv ? SYS_read : SYS_write);
    else if (call == SYS_preadv || (call == SYS_preadv2 && can_do_without_flags(remainder)))
        from_positioned_vector(remainder, SYS_read, SYS_pread64);
    else if (call == SYS_pwritev || (call == SYS_pwritev2 && can_do_without_flags(remainder)))
        from_positioned_vector(remainder, SYS_write, SYS_pwrite64);
    else if (call == SYS_recvmsg || call == SYS_sendmsg)
        from_message(remainder, call == SYS_recvmsg ? SYS_recvfrom : SYS_sendto);
}

/* A write that has moved something raises no SIGPIPE, and only send can suppress that for the remainder. */
static void use_socket_calls(struct remainder *remainder, struct fd_type file)
{
    if (S_ISSOCK(file.status.st_mode) && (remainder->call == SYS_read || remainder->call == SYS_write)) {
        remainder->call = remainder->call == SYS_read ? SYS_recvfrom : SYS_sendto;
        remainder->arguments[3] = 0;
    }
}

/* Notes which arguments are the call's buffer, length and offset. False for a call that moves no data. */
static bool find_argument_positions(struct remainder *remainder)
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
    case SYS_recvmmsg:
    case SYS_sendmmsg:
        remainder->buffer_at = 1;
        remainder->length_at = 2;
        remainder->unit_bytes = sizeof(struct mmsghdr);
        remainder->arguments[2] = (unsigned)remainder->arguments[2];
        return true;
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        remainder->min_count_at = 1;
        remainder->length_at = 2;
        remainder->buffer_at = 3;
        remainder->unit_bytes = sizeof(struct io_event);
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

/* On any socket but a stream, a second receive would take the next message. */
static uint64_t goal_of_receive(struct fd_type file, int flags)
{
    if ((flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) || !fd_blocks_until_done(file))
        return 0;
    if (!(flags & MSG_WAITALL))
        return fd_min_read(file);
    return fd_socket_type(file) == SOCK_STREAM ? MAX_BYTES_PER_CALL : 0;
}

/* The kernel updates recvmmsg's timeout to the time that is left. */
static bool timeout_has_expired(pid_t tid, uint64_t timeout)
{
    uint64_t seconds, nanoseconds;
    return timeout && !(read_word(tid, timeout, &seconds) &&
                        read_word(tid, timeout + sizeof seconds, &nanoseconds) && (seconds || nanoseconds));
}

/* On a stream, the last of the messages may be cut short itself. */
static bool waits_for_whole_messages(struct fd_type file, int flags)
{
    return !(flags & (MSG_DONTWAIT | MSG_WAITFORONE | MSG_ERRQUEUE)) && fd_blocks_until_done(file) &&
           fd_socket_type(file) == SOCK_DGRAM;
}

/* Whether the call goes on to its goal when nothing disturbs it. Adapts its arguments to a later piece. */
static bool would_continue(struct remainder *remainder, struct fd_type file)
{
    uint64_t *arguments = remainder->arguments;
    switch (remainder->call) {
    case SYS_pread64:
    case SYS_read:
        remainder->goal = fd_fills_reads(file) ? remainder->goal : (uint64_t)fd_min_read(file);
        return true;
    case SYS_recvfrom:
        arguments[4] = arguments[5] = 0;
        remainder->goal = goal_of_receive(file, (int)arguments[3]);
        remainder->is_repeat = arguments[3] & MSG_PEEK;
        return !remainder->is_repeat || (remainder->done < remainder->goal && fd_peeks_from_start(file));
    case SYS_recvmmsg:
        return waits_for_whole_messages(file, (int)arguments[3]) &&
               !timeout_has_expired(remainder->tid, arguments[4]);
    case SYS_sendmmsg:
        remainder->goal = UIO_MAXIOV;
        return waits_for_whole_messages(file, (int)arguments[3]);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        remainder->goal = arguments[1];
        return true;
    case SYS_sendto:
        arguments[3] = (arguments[3] & ~MSG_FASTOPEN) | MSG_NOSIGNAL;
        arguments[4] = arguments[5] = 0;
        return !(arguments[3] & MSG_DONTWAIT) && fd_blocks_until_done(file);
    case SYS_sendfile: /* into a pipe it moves only what fits */
        return !S_ISFIFO(file.status.st_mode) && fd_blocks_until_done(file);
    case SYS_splice: /* once it has moved something, it does not wait for the pipe */
        arguments[5] |= SPLICE_F_NONBLOCK;
        return S_ISFIFO(file.status.st_mode) &&
               fd_blocks_until_done(fd_type_of(remainder->tid, arguments[2]));
    case SYS_copy_file_range:
    case SYS_getrandom:
        return true;
    default:
        return fd_blocks_until_done(file);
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
    return remainder->done < remainder->goal;
}

static void set_call(struct user_regs_struct *registers, long call, const uint64_t *arguments)
{
    registers->rip -= SYSCALL_BYTES;
    registers->orig_rax = NO_SYSTEM_CALL;
    registers->rax = call;
    registers->rdi = arguments[0];
    registers->rsi = arguments[1];
    registers->rdx = arguments[2];
    registers->r10 = arguments[3];
    registers->r8 = arguments[4];
    registers->r9 = arguments[5];
}

/* io_uring_enter returns how much it has submitted, even if its wait was interrupted. A wait consumes
 * nothing, so it can be repeated. */
static bool repeat_wait_on_ring(struct remainder *remainder)
{
    uint64_t *arguments = remainder->arguments;
    bool has_waited = remainder->done == (unsigned)arguments[1] && (unsigned)arguments[2] > 0 &&
                      (arguments[3] & RING_AWAITS_EVENTS);
    arguments[1] = 0;
    remainder->is_repeat = true;
    return has_waited;
}

bool remainder_find(pid_t tid, const struct user_regs_struct *registers, struct remainder *ret)
{
    const struct remainder whole = { .tid = tid,
                                     .original = *registers,
                                     .done = registers->rax,
                                     .goal = MAX_BYTES_PER_CALL,
                                     .call = (long)registers->orig_rax,
                                     .arguments = { registers->rdi, registers->rsi, registers->rdx,
                                                    registers->r10, registers->r8, registers->r9 },
                                     .buffer_at = -1,
                                     .offset_at = -1,
                                     .min_count_at = -1,
                                     .unit_bytes = 1 };
    *ret = whole;
    uint64_t code;
    if (ret->call < 0 || (long)registers->rax < 0 || !read_word(tid, registers->rip - SYSCALL_BYTES, &code) ||
        (uint16_t)code != SYSCALL_OPCODE)
        return false;
    if (ret->call == SYS_io_uring_enter)
        return repeat_wait_on_ring(ret);
    convert_to_single_buffer(ret);
    if (ret->done == 0 || !find_argument_positions(ret))
        return false;
    ret->base = ret->buffer_at >= 0 ? ret->arguments[ret->buffer_at] : 0;
    ret->length = ret->arguments[ret->length_at];
    if (!find_piece(ret))
        return false;
    struct fd_type file = fd_type_of(tid, ret->arguments[0]);
    use_socket_calls(ret, file);
    if (!would_continue(ret, file))
        return false;
    if (ret->is_repeat) {
        *ret = whole;
        ret->is_repeat = true;
    }
    return true;
}

bool remainder_next(struct remainder *remainder, struct user_regs_struct *ret)
{
    *ret = remainder->original;
    if (remainder->is_repeat) {
        set_call(ret, remainder->call, remainder->arguments);
        return true;
    }
    if (!find_piece(remainder))
        return false;
    uint64_t arguments[G_N_ELEMENTS(remainder->arguments)], within = remainder->done - remainder->before;
    memcpy(arguments, remainder->arguments, sizeof arguments);
    arguments[remainder->length_at] = MIN(remainder->length - within, remainder->goal - remainder->done);
    if (remainder->min_count_at >= 0)
        arguments[remainder->min_count_at] = arguments[remainder->length_at];
    if (remainder->buffer_at >= 0)
        arguments[remainder->buffer_at] = remainder->base + within * remainder->unit_bytes;
    if (remainder->offset_at >= 0)
        arguments[remainder->offset_at] += remainder->done;
    set_call(ret, remainder->call, arguments);
    return true;
}

bool remainder_add_result(struct remainder *remainder, long result)
{
    uint64_t moved = MAX(result, 0);
    remainder->done = remainder->is_repeat ? MAX(remainder->done, moved) : remainder->done + moved;
    return moved > 0 && !remainder->is_repeat;
}
