#include "collect/resources/read_resources.h"

#include "collect/resources/readers.h"
#include "common/hash3.h"
#include "snapshot/idle_threads.h"
#include "target/thread_copy.h"

#include <fnmatch.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* A thread that was stopped needs a CPU to go back to sleep. */
enum { RESUME_TRIES = 50, RESUME_PAUSE_US = 1000 };

/* A thread's system call, as it is now. */
struct sleep {
    struct syscall_state call;
    uint64_t switches;
    bool is_unbroken; /* the thread slept from before its rank's waits were read until afterwards */
};

/* After a stop, the kernel goes on with some calls under another number, and a core has no number at all. */
static long call_by_functions(const struct stack *stack)
{
    static const struct {
        const char *pattern;
        long call;
    } calls[] = { { "*sleep", SYS_nanosleep },
                  { "*(_)poll", SYS_poll },
                  { "?(__libc_|__)read", SYS_read },
                  { "@(*lll_lock*|*pthread_*|sem_*wait|*alloc|?(c)free|GOMP_*|__kmp*)", SYS_futex } };
    for (size_t frame = 0; stack && frame < stack_runtime_depth(stack); frame++)
        for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
            if (fnmatch(calls[i].pattern, stack->frames[frame]->function ?: "", FNM_EXTMATCH) == 0)
                return calls[i].call;
    return NO_SYSTEM_CALL;
}

/* Of a core's calls, only these need nothing from /proc. */
static struct sleep sleep_in_core(struct process *process, const struct thread_sample *sample,
                                  const struct stack *stack)
{
    enum { RDX = 1, RSI = 4, RDI = 5, R10 = 10, SYSCALL_INSTRUCTION = 0x050f };
    struct sleep sleep = { .call.call = NO_SYSTEM_CALL };
    const uint64_t *value = sample->copy ? sample->copy->registers.value : NULL;
    uint16_t instruction;
    if (!value ||
        !process_read(process, value[REGISTER_PC] - sizeof instruction, &instruction, sizeof instruction) ||
        instruction != SYSCALL_INSTRUCTION)
        return sleep;
    long call = call_by_functions(stack);
    if (call == SYS_futex || call == SYS_nanosleep)
        sleep = (struct sleep){ { call, .arguments = { value[RDI], value[RSI], value[RDX], value[R10] } },
                                .is_unbroken = true };
    return sleep;
}

/* The call counts only if it is the one that the thread's stack shows. */
static struct sleep sleep_now(const struct thread_sample *sample, const struct stack *stack)
{
    struct sleep sleep = { .call.call = NO_SYSTEM_CALL };
    if (!sample->is_asleep && !(sample->is_stopped && sample->state != 'R'))
        return sleep;
    for (int try = 0; !sleep.is_unbroken && try < (sample->is_stopped ? RESUME_TRIES : 1); try++) {
        if (try > 0)
            g_usleep(RESUME_PAUSE_US);
        sleep.switches = procfs_switches(sample->tid, procfs_usage(sample->tid));
        sleep.is_unbroken = procfs_syscall(sample->tid, &sleep.call);
    }
    sleep.is_unbroken &= sleep.call.arguments[0] == sample->entry.arguments[0] &&
                         sleep.call.sp == sample->copy->registers.value[REGISTER_SP];
    if (!sleep.is_unbroken)
        sleep.call = sample->entry;
    if (sleep.call.call == SYS_restart_syscall)
        sleep.call.call = call_by_functions(stack) == NO_SYSTEM_CALL ? SYS_futex : call_by_functions(stack);
    return sleep;
}

static bool read_sleep(long call, struct resource *ret)
{
    ret->is_timed = call == SYS_nanosleep || call == SYS_clock_nanosleep;
    ret->kind = ret->is_timed ? RESOURCE_SLEEP : RESOURCE_SIGNAL;
    return ret->is_timed || call == SYS_pause || call == SYS_rt_sigsuspend || call == SYS_rt_sigtimedwait;
}

/* A descriptor or a child of a call that has ended may be another by now. */
static void read_thread(const struct outside_thread *outside, bool is_current, GArray *resources)
{
    const struct resource model = { .tid = outside->thread->tid, .holder_rank = RESOURCE_NO_RANK };
    struct resource sleep = model, wait = model, other = model;
    if (read_sleep(outside->call.call, &sleep))
        g_array_append_val(resources, sleep);
    else if (thread_waits_read(outside, &wait))
        g_array_append_val(resources, wait);
    else if (is_current && (file_locks_read(outside, &other) || children_read(outside, &other)))
        g_array_append_val(resources, other);
    else if (is_current)
        descriptors_read(outside, model, resources);
}

static bool has_thread_in_mpi(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (stack_is_in_mpi(thread->stack) && !stack_is_mpi_helper(thread->stack))
            return true;
    return false;
}

/* Beside a thread in MPI, the threads that libraries start for themselves explain nothing. */
static bool is_worth_reading(const struct rank *rank, const struct thread *thread, bool is_in_mpi)
{
    if (!thread->stack || stack_is_in_mpi(thread->stack) || thread_is_idle_worker(rank, thread))
        return false;
    return !is_in_mpi || thread_runs_program(rank, thread);
}

static bool is_untimed_private_wait(const struct syscall_state *call)
{
    return call->call == SYS_futex && call->arguments[1] & FUTEX_PRIVATE_FLAG && call->arguments[3] == 0;
}

/* Whether nothing from outside the process can wake the thread. A join is not a private wait to the kernel.
 */
static bool needs_own_thread(const struct rank *rank, const struct thread *thread, const struct sleep *sleep)
{
    const struct resource *resource = rank_resource(rank, thread);
    return sleep->is_unbroken &&
           (is_untimed_private_wait(&sleep->call) ||
            (resource && resource->kind == RESOURCE_THREAD && resource->holder_tid && !resource->is_timed));
}

/* A thread that has run meanwhile may have got the lock that it waited for, and would seem to wait for
 * itself. */
static void confirm(const struct rank *rank, struct sleep *sleeps, bool is_core)
{
    const struct thread *threads = (const struct thread *)rank->threads->data;
    int may_run = 0;
    for (guint i = 0; i < rank->threads->len; i++) {
        pid_t tid = threads[i].tid;
        if (!is_core && sleeps[i].is_unbroken)
            sleeps[i].is_unbroken = procfs_syscall(tid, &(struct syscall_state){ 0 }) &&
                                    procfs_switches(tid, procfs_usage(tid)) == sleeps[i].switches;
        may_run += !stack_is_mpi_helper(threads[i].stack) && !needs_own_thread(rank, &threads[i], &sleeps[i]);
    }
    FOR_EACH (struct resource, resource, rank->resources) {
        const struct thread *thread = rank_thread(rank, resource->tid);
        const struct sleep *sleep = &sleeps[thread - threads];
        bool is_futex = sleep->call.call == SYS_futex;
        resource->is_alone = sleep->is_unbroken && may_run == (is_futex ? 0 : 1);
        if (!sleep->is_unbroken && resource_has(resource, IS_LOCK))
            *resource = (struct resource){ resource->tid, resource->kind, .name = resource->name,
                                           .is_timed = resource->is_timed, .holder_rank = RESOURCE_NO_RANK };
    }
}

static void read_threads(const struct rank_reading *reading, struct node_index *index)
{
    struct rank *rank = reading->rank;
    bool is_core = process_core(reading->process), is_in_mpi = has_thread_in_mpi(rank), has_any = false;
    FOR_EACH (const struct thread, thread, rank->threads)
        has_any |= is_worth_reading(rank, thread, is_in_mpi);
    if (!has_any)
        return;
    const struct thread *threads = (const struct thread *)rank->threads->data;
    const struct thread_sample *samples = (const struct thread_sample *)reading->sample.threads->data;
    g_autoptr(GArray) by_thread = g_array_new(FALSE, TRUE, sizeof(struct sleep));
    struct sleep *sleeps = (struct sleep *)g_array_set_size(by_thread, rank->threads->len)->data;
    for (guint i = 0; i < rank->threads->len; i++)
        if (threads[i].stack && !stack_is_in_mpi(threads[i].stack))
            sleeps[i] = is_core ? sleep_in_core(reading->process, &samples[i], threads[i].stack)
                                : sleep_now(&samples[i], threads[i].stack);
    for (guint i = 0; i < rank->threads->len; i++) {
        struct outside_thread outside = { reading->process,
                                          index,
                                          rank,
                                          &threads[i],
                                          &samples[i],
                                          sleeps[i].call,
                                          reading->python,
                                          .has_own_pids =
                                              reading->cached && reading->cached->status.own_tid };
        if (is_worth_reading(rank, &threads[i], is_in_mpi))
            read_thread(&outside, sleeps[i].is_unbroken && !is_core, rank->resources);
    }
    confirm(rank, sleeps, is_core);
}

void resources_read(const struct rank_reading *reading, struct node_index *index, bool has_other_nodes)
{
    struct rank *rank = reading->rank;
    if (rank->presence != RANK_PRESENT || !reading->sample.process)
        return;
    rank->resources = g_array_new(FALSE, FALSE, sizeof(struct resource));
    read_threads(reading, index);
    if (has_other_nodes && !process_core(reading->process))
        file_locks_read_held(rank->id.pid, rank->resources);
    if (rank->resources->len == 0)
        g_clear_pointer(&rank->resources, g_array_unref);
}

/* Maps a host and a pid, or the path of a locked file, to a rank plus 1. A path that several ranks have
 * locked maps to -1, since their ranges may differ, or their files be local to each node. */
static GHashTable *index_holders(const struct snapshot *snapshot)
{
    GHashTable *holders = hash3_new(NULL);
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        if (rank->presence != RANK_PRESENT)
            continue;
        hash3_set(holders, (uintptr_t)g_intern_string(rank->id.host), rank->id.pid, 0,
                  GINT_TO_POINTER(i + 1));
        FOR_EACH (const struct resource, held, rank->resources) {
            int known = GPOINTER_TO_INT(hash3_get(holders, (uintptr_t)held->name, -1, 0));
            if (held->action == ACTION_HOLD)
                hash3_set(holders, (uintptr_t)held->name, -1, 0,
                          GINT_TO_POINTER(known && known != i + 1 ? -1 : i + 1));
        }
    }
    return holders;
}

static void link_holder(const struct snapshot *snapshot, GHashTable *holders, int waiter,
                        struct resource *resource)
{
    const struct rank_id *id = &snapshot_rank(snapshot, waiter)->id;
    int found = 0;
    if (resource->holder_pid == id->pid)
        found = waiter + 1;
    else if (resource->holder_pid)
        found = GPOINTER_TO_INT(
            hash3_get(holders, (uintptr_t)g_intern_string(id->host), resource->holder_pid, 0));
    else if (resource->kind == RESOURCE_FILE_LOCK && resource->action != ACTION_HOLD)
        found = GPOINTER_TO_INT(hash3_get(holders, (uintptr_t)resource->name, -1, 0));
    if (found <= 0 ||
        (!resource->holder_pid && g_strcmp0(snapshot_rank(snapshot, found - 1)->id.host, id->host) == 0))
        return;
    resource->holder_rank = found - 1;
    resource->holder_pid = snapshot_rank(snapshot, found - 1)->id.pid;
    resource->holder_command = NULL;
}

void resources_link_holders(const struct snapshot *snapshot)
{
    g_autoptr(GHashTable) holders = NULL;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        FOR_EACH (struct resource, resource, snapshot_rank(snapshot, i)->resources) {
            holders = holders ?: index_holders(snapshot);
            link_holder(snapshot, holders, i, resource);
        }
    }
}
