#include "target/sample.h"

#include "common/array.h"
#include "target/core.h"
#include "target/freezer.h"
#include "target/memory.h"
#include "target/thread_copy.h"
#include "target/unwind.h"

struct process_sample process_sample_new(void)
{
    return (struct process_sample){ .threads = g_array_new(FALSE, FALSE, sizeof(struct thread_sample)) };
}

void process_sample_complete(const struct process_sample *sample, struct process *process)
{
    memory_set_caching(process_memory(process), sample->still);
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->copy && thread->copy->cut_short)
            unwind_complete_copy(process, thread->copy);
    memory_set_caching(process_memory(process), false);
}

struct process_sample process_sample_of_core(struct process *process)
{
    const struct core *core = process_core(process);
    struct process_sample sample = { g_array_new(FALSE, FALSE, sizeof(struct thread_sample)), true,
                                     .gap = core->gap };
    FOR_EACH (const struct core_thread, dumped, core->threads) {
        struct thread_sample thread = { dumped->tid, 'T',
                                        .copy = thread_copy_new(process, &dumped->registers) };
        g_array_append_val(sample.threads, thread);
    }
    process_sample_complete(&sample, process);
    return sample;
}

struct process_sample process_sample_unheld(pid_t pid, const struct process_status *status)
{
    struct process_sample sample = process_sample_new();
    g_autoptr(GArray) tids = procfs_threads(pid);
    FOR_EACH (const pid_t, tid, tids) {
        struct thread_sample thread = { *tid, *tid == pid ? status->state : procfs_state(*tid),
                                        .usage = procfs_usage(*tid) };
        if (strchr("ZX", thread.state))
            continue;
        if (status->is_dumping_core)
            thread.state = 'T';
        g_array_append_val(sample.threads, thread);
    }
    return sample;
}

void process_sample_notice_freezer(const struct process_sample *sample, pid_t pid)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->state != 'S' && thread->state != 'D')
            return;
    if (freezer_holds(pid))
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
