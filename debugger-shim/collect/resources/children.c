/* Reads a wait for a child process. */
#include "collect/resources/readers.h"

#include "common/process_name.h"

#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_GENERATIONS = 32 };

static bool descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; i < MAX_GENERATIONS && pid > 1; i++)
        if ((pid = procfs_stat(pid).parent) == ancestor)
            return true;
    return false;
}

void children_set_holder(const struct outside_thread *outside, pid_t pid, struct resource *resource)
{
    resource->holder_pid = pid;
    if (!pid || pid == outside->rank->id.pid)
        return;
    struct procfs_stat stat = procfs_stat(pid);
    resource->holder_is_child = descends_from(pid, outside->rank->id.pid);
    bool is_copy = stat.parent == outside->rank->id.pid && !stat.has_execed;
    resource->holder_command = is_copy ? NULL : process_name_of(pid);
}

/* Returns the one child for which the process itself waits, or 0. */
static pid_t awaited_child(struct node_index *index, pid_t pid)
{
    const GArray *children = node_index_children(index, pid);
    struct syscall_state call = { .call = NO_SYSTEM_CALL };
    bool waits = children && children->len == 1 && procfs_syscall(pid, &call) &&
                 (call.call == SYS_wait4 || call.call == SYS_waitid);
    return waits ? g_array_index(children, pid_t, 0) : 0;
}

static pid_t innermost_child(struct node_index *index, pid_t pid)
{
    for (int i = 0; i < MAX_GENERATIONS && awaited_child(index, pid); i++)
        pid = awaited_child(index, pid) ?: pid;
    return pid;
}

/* Finds the one thread that reads or writes while any others wait for threads, as the thread does that feeds
 * a queue of Python's multiprocessing. */
static bool find_only_transfer(pid_t pid, struct syscall_state *ret)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    int transfers = 0;
    FOR_EACH (const pid_t, tid, tids) {
        struct syscall_state call;
        if (!procfs_syscall(*tid, &call))
            return false;
        if (call.call == SYS_read || call.call == SYS_write || call.call == SYS_writev) {
            *ret = call;
            transfers++;
        } else if (call.call != SYS_futex || call.arguments[3] != 0) {
            return false;
        }
    }
    return transfers == 1;
}

void children_read_wait(const struct outside_thread *outside, const char *awaited, struct resource *resource)
{
    if (!resource->holder_is_child)
        return;
    pid_t pid = innermost_child(outside->index, resource->holder_pid);
    struct syscall_state call = { .call = NO_SYSTEM_CALL };
    if (!find_only_transfer(pid, &call))
        return;
    bool reads = call.call == SYS_read;
    g_autofree char *target = procfs_fd_target(pid, (int)call.arguments[0]),
                    *input = procfs_fd_target(outside->thread->tid, 0);
    if (!target || g_strcmp0(target, awaited) == 0)
        return;
    bool is_stdin = reads && g_strcmp0(target, input) == 0;
    if (!is_stdin && (!g_str_has_prefix(target, "pipe:") ||
                      descriptors_pipe_end(outside, target, !reads, pid) != outside->rank->id.pid))
        return;
    if (resource->kind != RESOURCE_CHILD)
        resource->name = NULL;
    resource->kind = RESOURCE_CHILD;
    resource->action = reads ? ACTION_READ : ACTION_WRITE;
    resource->is_stdin = is_stdin;
}

/* Returns the pid as the rank knows it, or 0 for any child. */
static pid_t requested_child(const struct syscall_state *call)
{
    if (call->call == SYS_waitid)
        return call->arguments[0] == P_PID ? (pid_t)call->arguments[1] : 0;
    return MAX((pid_t)call->arguments[0], 0);
}

bool children_read(const struct outside_thread *outside, struct resource *ret)
{
    if (outside->call.call != SYS_wait4 && outside->call.call != SYS_waitid)
        return false;
    ret->kind = RESOURCE_CHILD;
    pid_t requested = requested_child(&outside->call), child = 0;
    FOR_EACH (const pid_t, pid, node_index_children(outside->index, outside->rank->id.pid)) {
        if (requested && requested != (outside->has_own_pids ? procfs_status(*pid).own_tid : *pid))
            continue;
        ret->others += child != 0;
        child = child ?: *pid;
    }
    if (!child)
        return true;
    /* system() and popen() put a shell in between. */
    if (g_strcmp0(process_name_of(child), "sh") == 0)
        child = awaited_child(outside->index, child) ?: child;
    children_set_holder(outside, child, ret);
    pid_t innermost = innermost_child(outside->index, child);
    ret->name = innermost != child ? process_name_of(innermost) : NULL;
    if (ret->others == 0)
        children_read_wait(outside, NULL, ret);
    return true;
}
