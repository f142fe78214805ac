/* Reads a wait for a file, a pipe, a terminal or a socket, whether direct or through poll, select or epoll.
 */
#include "collect/resources/readers.h"
#include "collect/resources/unix_socket.h"
#include "target/memory.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_POLLED = 1024, MAX_ROWS = 4 };

struct awaited_fd {
    int fd;
    enum resource_action action;
};

/* Which argument of a system call is its descriptor or its path. */
static const struct file_call {
    long call;
    int argument;
    enum resource_action action;
    bool has_path;
} file_calls[] = {
#define ON_FD(call, action) \
    { \
        SYS_##call, 0, ACTION_##action, false \
    }
#define ON_PATH(call, argument) \
    { \
        SYS_##call, argument, ACTION_WAIT, true \
    }
    ON_FD(read, READ),       ON_FD(readv, READ),      ON_FD(pread64, READ),    ON_FD(preadv, READ),
    ON_FD(recvfrom, READ),   ON_FD(recvmsg, READ),    ON_FD(recvmmsg, READ),   ON_FD(getdents64, READ),
    ON_FD(write, WRITE),     ON_FD(writev, WRITE),    ON_FD(pwrite64, WRITE),  ON_FD(pwritev, WRITE),
    ON_FD(sendto, WRITE),    ON_FD(sendmsg, WRITE),   ON_FD(sendmmsg, WRITE),  ON_FD(fsync, WRITE),
    ON_FD(fdatasync, WRITE), ON_FD(ftruncate, WRITE), ON_FD(fallocate, WRITE), ON_FD(fstat, WAIT),
    ON_FD(ioctl, WAIT),      ON_FD(accept, ACCEPT),   ON_FD(accept4, ACCEPT),  ON_FD(connect, CONNECT),
    ON_PATH(open, 0),        ON_PATH(openat, 1),      ON_PATH(stat, 0),        ON_PATH(lstat, 0),
    ON_PATH(newfstatat, 1),  ON_PATH(statx, 1),       ON_PATH(statfs, 0),      ON_PATH(access, 0),
    ON_PATH(faccessat, 1),   ON_PATH(mkdir, 0),       ON_PATH(unlink, 0),      ON_PATH(unlinkat, 1),
    ON_PATH(rename, 0),      ON_PATH(chdir, 0),       ON_PATH(readlink, 0),
};

static uint64_t info_number(const char *info, const char *label, int base)
{
    const char *found = strstr(info, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

pid_t descriptors_pipe_end(const struct outside_thread *outside, const char *target, bool for_reading,
                           pid_t ignored)
{
    pid_t found = 0;
    /* Of a shell and the command that it runs, the later one says more. */
    FOR_EACH (struct open_file, file, node_index_open_files(outside->index, target)) {
        const char *info = open_file_info(file);
        if (*info && file->pid != ignored &&
            (info_number(info, "flags:", 8) & O_ACCMODE) != (for_reading ? O_WRONLY : O_RDONLY) &&
            (!found || file->pid != outside->rank->id.pid))
            found = file->pid;
    }
    return found;
}

/* The kernel's function tells a FIFO from a file, which otherwise only a stat would. */
static bool sleeps_in_pipe_code(pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/wchan", tid), *function = procfs_read(tid, name);
    return function &&
           fnmatch("@(*pipe_@(read|write|wait)*|fifo_open*|wait_for_partner*)", function, FNM_EXTMATCH) == 0;
}

static bool is_same_address(const struct socket_address *a, const struct socket_address *b)
{
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->host, &b->host);
}

/* Returns the inode of the connection's other end if that is on this node, or else 0. */
static uint64_t local_peer(GHashTable *sockets, const struct tcp_socket *own)
{
    g_autoptr(GList) all = g_hash_table_get_values(sockets);
    for (const GList *item = all; item; item = item->next) {
        const struct tcp_socket *other = item->data;
        if (is_same_address(&other->local, &own->remote) && is_same_address(&other->remote, &own->local))
            return other->inode;
    }
    return 0;
}

static void describe_socket(const struct outside_thread *outside, uint64_t inode, struct resource *ret)
{
    struct unix_socket found = unix_socket_read(inode);
    GHashTable *sockets = found.state ? NULL : node_index_sockets(outside->index, outside->thread->tid);
    const struct tcp_socket *tcp = sockets ? socket_table_find(sockets, inode) : NULL;
    g_autofree char *address =
        tcp ? socket_address_text(tcp->state == TCP_LISTEN ? &tcp->local : &tcp->remote) : NULL;
    int state = tcp ? tcp->state : found.state;
    uint64_t peer = tcp ? local_peer(sockets, tcp) : found.peer;
    ret->kind = RESOURCE_SOCKET;
    ret->name = tcp ? g_intern_string(address) : found.path ?: peer ? unix_socket_read(peer).path : NULL;
    ret->action = state == TCP_LISTEN ? ACTION_ACCEPT : state == TCP_SYN_SENT ? ACTION_CONNECT : ret->action;
    g_autofree char *target = g_strdup_printf("socket:[%" G_GUINT64_FORMAT "]", peer);
    pid_t holder = 0;
    FOR_EACH (const struct open_file, file, peer ? node_index_open_files(outside->index, target) : NULL)
        holder = !holder || file->pid != outside->rank->id.pid ? file->pid : holder;
    children_set_holder(outside, holder, ret);
}

/* A plain file is always ready, so a polled path outside /dev, /proc and /sys is a FIFO. */
static enum resource_kind kind_of_path(const struct outside_thread *outside, const char *path, bool is_polled)
{
    if (fnmatch("/dev/@(pts/*|tty*|console)", path, FNM_EXTMATCH) == 0)
        return RESOURCE_TERMINAL;
    bool is_fifo = is_polled ? fnmatch("/@(dev/!(shm/*)|proc/*|sys/*)", path, FNM_EXTMATCH) != 0
                             : sleeps_in_pipe_code(outside->thread->tid);
    return is_fifo ? RESOURCE_FIFO : RESOURCE_FILE;
}

static bool describe(const struct outside_thread *outside, struct awaited_fd awaited, bool is_polled,
                     struct resource *ret)
{
    g_autofree char *target = procfs_fd_target(outside->thread->tid, awaited.fd);
    if (!target)
        return false;
    ret->action = awaited.action;
    ret->is_stdin = awaited.fd == STDIN_FILENO && awaited.action == ACTION_READ;
    if (g_str_has_prefix(target, "socket:[")) {
        describe_socket(outside, info_number(target, "[", 10), ret);
    } else if (g_str_has_prefix(target, "pipe:")) {
        ret->kind = RESOURCE_PIPE;
        ret->name = awaited.fd == STDOUT_FILENO   ? g_intern_static_string("standard output")
                    : awaited.fd == STDERR_FILENO ? g_intern_static_string("standard error")
                                                  : NULL;
    } else {
        ret->kind = *target == '/' ? kind_of_path(outside, target, is_polled) : RESOURCE_DESCRIPTOR;
        ret->name = g_intern_string(target);
    }
    /* A plain file has an end, so nobody has to supply the input. */
    ret->is_stdin &= ret->kind != RESOURCE_FILE;
    if (!ret->is_stdin && (ret->kind == RESOURCE_PIPE || ret->kind == RESOURCE_FIFO))
        children_set_holder(outside, descriptors_pipe_end(outside, target, awaited.action == ACTION_WRITE, 0),
                            ret);
    /* A thread that polls may be serving the very pipe for which the child waits. */
    struct resource child = *ret;
    children_read_wait(outside, target, &child);
    if (!is_polled || child.is_stdin)
        *ret = child;
    return true;
}

static bool describe_path(const struct outside_thread *outside, const struct file_call *call,
                          struct resource *ret)
{
    char path[PATH_MAX] = "";
    const uint64_t *arguments = outside->call.arguments + call->argument;
    memory_read_some(process_memory(outside->process), arguments[0], path, sizeof path - 1);
    if (!*path)
        return call->argument > 0 &&
               describe(outside, (struct awaited_fd){ (int)arguments[-1], ACTION_WAIT }, false, ret);
    ret->kind = kind_of_path(outside, path, false);
    ret->name = g_intern_string(path);
    if (call->call == SYS_open || call->call == SYS_openat)
        ret->action = (arguments[1] & O_ACCMODE) == O_RDONLY ? ACTION_OPEN_TO_READ : ACTION_OPEN_TO_WRITE;
    return true;
}

static void add_awaited(GArray *awaited, int fd, bool reads)
{
    if (fd >= 0)
        g_array_append_vals(awaited, &(struct awaited_fd){ fd, reads ? ACTION_READ : ACTION_WRITE }, 1);
}

static void list_poll(const struct outside_thread *outside, GArray *awaited)
{
    struct pollfd entries[MAX_POLLED];
    size_t count = MIN((unsigned)outside->call.arguments[1], MAX_POLLED);
    if (count && process_read(outside->process, outside->call.arguments[0], entries, count * sizeof *entries))
        for (size_t i = 0; i < count; i++)
            add_awaited(awaited, entries[i].fd, !(entries[i].events & POLLOUT));
}

static void list_select(const struct outside_thread *outside, GArray *awaited)
{
    enum { READ_SET = 1, WRITE_SET };
    size_t count = MIN((unsigned)outside->call.arguments[0], MAX_POLLED);
    for (int set = READ_SET; count && set <= WRITE_SET; set++) {
        uint8_t bits[MAX_POLLED / CHAR_BIT];
        if (process_read(outside->process, outside->call.arguments[set], bits,
                         (count + CHAR_BIT - 1) / CHAR_BIT))
            for (size_t fd = 0; fd < count; fd++)
                if (bits[fd / CHAR_BIT] >> fd % CHAR_BIT & 1)
                    add_awaited(awaited, (int)fd, set == READ_SET);
    }
}

static void list_epoll(const struct outside_thread *outside, GArray *awaited)
{
    g_autofree char *info = procfs_fd_info(outside->thread->tid, (int)outside->call.arguments[0]);
    for (const char *line = info; awaited->len < MAX_POLLED && (line = strstr(line, "tfd:")); line++)
        add_awaited(awaited, (int)info_number(line, "tfd:", 10),
                    !(info_number(line, "events:", 16) & EPOLLOUT));
}

/* Returns false unless the thread polls. */
static bool list_polled(const struct outside_thread *outside, GArray *awaited, bool *is_timed_ret)
{
    long call = outside->call.call;
    const uint64_t *arguments = outside->call.arguments;
    if (call == SYS_poll || call == SYS_ppoll) {
        list_poll(outside, awaited);
        *is_timed_ret = call == SYS_poll ? (int)arguments[2] >= 0 : arguments[2] != 0;
    } else if (call == SYS_select || call == SYS_pselect6) {
        list_select(outside, awaited);
        *is_timed_ret = arguments[4] != 0;
    } else if (call == SYS_epoll_wait || call == SYS_epoll_pwait) {
        list_epoll(outside, awaited);
        *is_timed_ret = (int)arguments[3] >= 0;
    } else {
        return false;
    }
    return true;
}

/* An event loop also polls nameless descriptors of its own, by which it is woken. */
static int compare_telling_first(const void *left, const void *right)
{
    const struct resource *both[] = { left, right };
    int tells[2];
    for (int i = 0; i < 2; i++)
        tells[i] =
            both[i]->kind != RESOURCE_DESCRIPTOR &&
            (both[i]->name || both[i]->is_stdin || both[i]->holder_command || both[i]->holder_is_child);
    return tells[1] - tells[0];
}

static void read_polled(const struct outside_thread *outside, struct resource model, GArray *resources)
{
    enum { MAX_DESCRIBED = 32 };
    g_autoptr(GArray) awaited = g_array_new(FALSE, FALSE, sizeof(struct awaited_fd)),
                      rows = g_array_new(FALSE, FALSE, sizeof(struct resource));
    if (!list_polled(outside, awaited, &model.is_timed))
        return;
    if (awaited->len == 0) {
        model.kind = model.is_timed ? RESOURCE_SLEEP : RESOURCE_SIGNAL;
        g_array_append_val(resources, model);
        return;
    }
    model.others = (int)awaited->len - 1;
    for (guint i = 0; i < MIN(awaited->len, MAX_DESCRIBED); i++) {
        struct resource row = model;
        if (describe(outside, g_array_index(awaited, struct awaited_fd, i), true, &row))
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_telling_first);
    g_array_append_vals(resources, rows->data, MIN(rows->len, MAX_ROWS));
}

void descriptors_read(const struct outside_thread *outside, struct resource model, GArray *resources)
{
    for (size_t i = 0; i < G_N_ELEMENTS(file_calls); i++) {
        const struct file_call *call = &file_calls[i];
        if (call->call != outside->call.call)
            continue;
        struct awaited_fd awaited = { (int)outside->call.arguments[0], call->action };
        if (call->has_path ? describe_path(outside, call, &model) : describe(outside, awaited, false, &model))
            g_array_append_val(resources, model);
        return;
    }
    read_polled(outside, model, resources);
}
