/* The help for a rank that waits outside MPI. */
#include "report/resources.h"

static const char *what_to_look_for(const struct thread *thread, const struct resource *resource)
{
    if (!resource && thread && thread->state == 'R' && !thread->is_in_io)
        return "look for a loop that cannot end";
    if (!resource)
        return "look for an endless loop, or a lock, file or input that it waits for";
    if (resource->kind == RESOURCE_SLEEP)
        return "see what should end the sleep, or the loop around it";
    if (resource->kind == RESOURCE_SIGNAL)
        return "see what should send the signal";
    if (resource->kind == RESOURCE_FILE)
        return "check that the file system or the device still answers on that rank's node";
    if (resource->kind == RESOURCE_CHILD)
        return resource->holder_command
                   ? "find out why the child does not end, as by running its command alone"
                   : "find out why the child does not end, and whether it waits for the rank to read its "
                     "results";
    if (resource->action == ACTION_CONNECT)
        return "check the address, and that no firewall is in the way";
    if (resource->kind == RESOURCE_FILE_LOCK && !resource->holder_pid)
        return "look for the lock's holder on other nodes and in other jobs";
    if (resource_has(resource, IS_LOCK))
        return "find out why the lock's holder does not release it";
    if (resource_has(resource, AWAITS_THREADS))
        return "find out what keeps the threads or processes that it waits for";
    return resource->action == ACTION_WRITE ? "find out why the other end does not read"
                                            : "find out why the other end sends nothing";
}

static const char *input_help(const struct outside_wait *wait, const struct resource *resource)
{
    if (outside_wait_is_pdb(wait->last.thread, resource))
        return "remove the breakpoint() or pdb.set_trace(), which is at or just before that line. "
               "PYTHONBREAKPOINT=0 turns breakpoint() off";
    if (resource->kind == RESOURCE_CHILD)
        return "the child inherits the rank's standard input, where nothing arrives. Give it its input, or "
               "/dev/null";
    if (wait->last.rank == 0)
        return "type the input where the job was started. Nobody can in a batch job, so give it a file, as "
               "with `mpiexec ... < FILE`";
    return "a launcher usually passes its input only to rank 0. Read on rank 0 and broadcast the values, or "
           "read from a file";
}

static const char *own_help(const struct resource *resource)
{
    if (resource->kind == RESOURCE_FORTRAN_UNIT)
        return "a function that is called from a print or write statement must not use the same unit. Call "
               "it first, and print its result from a variable";
    if (resource->kind == RESOURCE_FILE_LOCK)
        return "the rank has opened the file twice, and its own lock is in the way. Release the first lock, "
               "or use the same descriptor";
    if (resource_has(resource, IS_LOCK))
        return "a thread cannot take this lock twice. Look for a caller that holds it, or an earlier return "
               "or error that left it locked";
    return resource->action == ACTION_WRITE ? "no other process is there to read it. Close the reading end "
                                              "in the rank, and start the reader first"
                                            : "no other process is there to write, and the end of the data "
                                              "comes only when every writing end is "
                                              "closed. Close that end in the rank";
}

static const char *threads_help(const struct resource *resource)
{
    if (resource->kind == RESOURCE_OPENMP_CRITICAL)
        return "a thread must not enter a critical section from inside one of the same name, or wait there "
               "for other threads";
    if (resource_has(resource, IS_LOCK))
        return "look for a caller that holds the lock already, or a path that does not release it";
    if (resource_has(resource, IS_OPENMP))
        return "every thread of an OpenMP team must reach the same barriers and worksharing loops, so look "
               "for one under a condition, or in a single, master or critical block";
    if (resource->kind == RESOURCE_SEMAPHORE)
        return "unless a signal's handler posts the semaphore, see why the thread that should has ended, or "
               "waits too";
    return "see whether the thread that should end it has ended early, or waits too";
}

static const char *holder_in_mpi_help(struct formatter *fmt, const struct outside_wait *wait)
{
    const struct rank_thread *last = &wait->last;
    const char *call = fmt_call(rank_state_find_wait(&fmt->state->ranks[last->rank], last->thread->tid));
    if (resource_has(wait->last_resource, IS_LOCK) && !wait->last_resource->holder_pid)
        return fmt_printf(fmt,
                          "the only thread that could release the lock waits in %s; no thread should hold a "
                          "lock during such a call",
                          call);
    if (resource_has(wait->last_resource, IS_LOCK))
        return fmt_printf(fmt, "rank %d holds a lock while it waits in %s; release the lock before that call",
                          last->rank, call);
    return fmt_printf(fmt, "rank %d cannot %s while it waits in %s; let it do so before that call",
                      last->rank, wait->last_resource->action == ACTION_WRITE ? "read" : "write", call);
}

const char *fmt_resource_help(struct formatter *fmt, const struct outside_wait *wait)
{
    const struct resource *last = wait->last_resource;
    switch (wait->reason) {
    case REASON_MAY_BE_SLOW:
        break;
    case REASON_TEAM_WAITS:
        return fmt_printf(fmt, "if mpiwhy shows the same lines again, the threads wait for each other: %s",
                          threads_help(last));
    case REASON_NEEDS_PEER:
        return "see whether the process for the other end was started, whether it has failed, and whether it "
               "uses the same name";
    case REASON_NEEDS_INPUT:
        return input_help(wait, last);
    case REASON_NO_THREAD_LEFT:
        return fmt_printf(fmt, "no other thread of rank %d can run to end this wait; %s", wait->last.rank,
                          threads_help(last));
    case REASON_HOLDER_IN_MPI:
        return holder_in_mpi_help(fmt, wait);
    case REASON_CHILD_WAITS_FOR_RANK:
        if (last->action == ACTION_WRITE && !last->holder_command)
            return "the rank and its child wait for each other. Read all that the child sends before you "
                   "wait for it; with Python's multiprocessing, empty the queue before join()";
        return last->action == ACTION_WRITE
                   ? "the rank and its child wait for each other. Read all of the child's output while it "
                     "runs, as Python's communicate() does, or send it to a file"
                   : "the rank and its child wait for each other. Flush or close the child's input first, as "
                     "Python's communicate() does";
    case REASON_HOLDER_HAS_ENDED:
        return "a thread or process ended while it held the lock, so nothing will release it. Look for a "
               "return or an exit between its lock and its unlock";
    case REASON_CYCLE:
        return resource_has(last, IS_LOCK) && resource_has(wait->resource, IS_LOCK)
                   ? "each holds a lock that another waits for. Take the locks in the same order everywhere"
                   : "they wait for each other, so one of them must act, or release its lock, before it "
                     "waits";
    case REASON_HOLDS_IT_ITSELF:
        return own_help(last);
    case REASON_INTERRUPTED_HOLDER:
        return "a signal's handler must not call malloc or printf, whose locks the interrupted code may "
               "hold; let it only set a flag";
    }
    return fmt_printf(
        fmt, "it may only be slow, so run mpiwhy again later; if it stays there, %s",
        what_to_look_for(wait->waiter.thread, resource_has(wait->resource, IS_LOCK) ? wait->resource : last));
}

const char *fmt_help_if_locked_out(struct formatter *fmt, const struct finding *finding, const char *help)
{
    if (finding->cause == CAUSE_MAIN_THREAD_OUTSIDE)
        return help;
    FOR_EACH_RANK (i, finding->culprits) {
        const struct rank *rank = snapshot_rank(fmt->state->snapshot, i);
        FOR_EACH (const struct resource, resource, rank->resources) {
            struct outside_wait wait = outside_wait_of_thread(
                fmt->state, (struct rank_thread){ i, rank_thread(rank, resource->tid) });
            if (wait.reason == REASON_HOLDER_IN_MPI && wait.last.rank == i &&
                resource_has(wait.last_resource, IS_LOCK))
                return fmt_printf(
                    fmt,
                    "if the thread that waits for a lock should make the missing call, let rank %d release "
                    "that lock before its %s. Otherwise, %s",
                    i, fmt_call(rank_state_find_wait(&fmt->state->ranks[i], wait.last.thread->tid)), help);
        }
    }
    return help;
}
