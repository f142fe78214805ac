#include "mpir/launchers/process_id.h"

#include "mpir/launchers/proc_tree.h"

#include <errno.h>
#include <signal.h>

#define PAUSE_US (10 * G_TIME_SPAN_MILLISECOND)

struct process_id process_id_of(pid_t pid)
{
    SCOPED(proc_table) *table = proc_table_new();
    const struct proc *proc = proc_get(table, pid);
    return proc ? (struct process_id){ proc->pid, proc->start_ticks } : (struct process_id){ 0 };
}

bool process_id_has_ended(struct process_id id)
{
    struct process_id now = process_id_of(id.pid);
    return !now.pid || now.pid != id.pid || now.start_ticks != id.start_ticks;
}

bool process_id_wait(struct process_id id, int timeout_ms)
{
    gint64 deadline = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
    while (!process_id_has_ended(id)) {
        if (g_get_monotonic_time() >= deadline)
            return false;
        g_usleep(PAUSE_US);
    }
    return true;
}

/* Linux assigns pids in turn, so to reuse this one after the check it would have to use up all the others. */
bool process_id_signal(struct process_id id, int number)
{
    return process_id_has_ended(id) || kill(id.pid, number) == 0 || errno == ESRCH;
}
