#include "target/process_sample.h"

#include "common/foreach.h"
#include "target/cgroup_freezer.h"
#include "target/core.h"
#include "target/memory.h"
#include "target/thread_copy.h"
#include "target/unwind.h"

#include <linux/futex.h>
#include <sys/syscall.h>

struct process_sample process_sample_new(struct process *process)
{
    return (struct process_sample){ .process = process,
                                    .threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample)) };
}

bool process_sample_add_new_threads(struct process_sample *sample)
{
    guint earlier = sample->threads->len;
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        g_hash_table_add(known, GINT_TO_POINTER(thread->tid));
    pid_t pid = process_pid(sample->process);
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        /* A main thread that has exited stays listed. */
        if (g_hash_table_contains(known, GINT_TO_POINTER(*tid)) || (*tid == pid && procfs_has_ended(pid)))
            continue;
        struct thread_sample thread = { *tid, 'R', .usage = procfs_usage(*tid) };
        g_array_append_val(sample->threads, thread);
    }
    return sample->threads->len > earlier;
}

bool process_sample_has_stopped_thread(const struct process_sample *sample)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->is_stopped)
            return true;
    return false;
}

bool process_sample_is_suspended(const struct process_sample *sample)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->state != 'T')
            return false;
    return sample->threads->len > 0;
}

void process_sample_copy_deep_stacks(const struct process_sample *sample)
{
    memory_set_caching(process_memory(sample->process), true);
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->is_stopped && thread->copy->is_truncated)
            unwind_complete_copy(sample->process, thread->copy);
    memory_set_caching(process_memory(sample->process), false);
}

/* A FUTEX_WAIT for the value 2 is a contended libc lock, which a thread in MPI may hold for a moment. A
 * stopped thread is not queued on its futex, and will sleep again only if the futex still has the value. */
bool thread_sample_is_in_private_wait(const struct thread_sample *thread, struct process *process)
{
    const uint64_t *arguments = thread->entry.arguments;
    int operation = (int)arguments[1] & ~FUTEX_CLOCK_REALTIME;
    uint32_t expected = arguments[2], value;
    if (thread->entry.call != SYS_futex || arguments[3] != 0 ||
        !(operation == FUTEX_WAIT_BITSET_PRIVATE || (operation == FUTEX_WAIT_PRIVATE && expected != 2)))
        return false;
    if (thread->is_stopped)
        return process_read(process, arguments[0], &value, sizeof value) && value == expected;
    return thread->is_asleep && thread->state == 'S';
}

struct process_sample process_sample_of_core(struct process *process)
{
    const struct core *core = process_core(process);
    struct process_sample sample = process_sample_new(process);
    sample.unread_reason = core->unread_reason;
    FOR_EACH (const struct core_thread, dumped, core->threads) {
        struct thread_sample thread = { dumped->tid, 'T',
                                        .copy = thread_copy_new(process, &dumped->registers),
                                        .is_stopped = true };
        g_array_append_val(sample.threads, thread);
    }
    process_sample_copy_deep_stacks(&sample);
    return sample;
}

struct process_sample process_sample_states_only(pid_t pid, const struct process_status *status)
{
    struct process_sample sample = process_sample_new(NULL);
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        struct thread_sample thread = { *tid, *tid == pid ? status->state : procfs_state(*tid),
                                        .usage = procfs_usage(*tid) };
        if (procfs_state_is_ended(thread.state))
            continue;
        if (status->is_dumping_core)
            thread.state = 'T';
        g_array_append_val(sample.threads, thread);
    }
    return sample;
}

void process_sample_mark_frozen(const struct process_sample *sample, pid_t pid)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->state != 'S' && thread->state != 'D')
            return;
    if (cgroup_is_frozen(pid))
        FOR_EACH (struct thread_sample, thread, sample->threads)
            thread->state = 'T';
}

void process_sample_clear(struct process_sample *sample)
{
    for (size_t i = 0; sample->threads && i < sample->threads->len; i++)
        g_clear_pointer(&g_array_index(sample->threads, struct thread_sample, i).copy, thread_copy_free);
    g_clear_pointer(&sample->threads, g_array_unref);
    *sample = (struct process_sample){ 0 };
}
