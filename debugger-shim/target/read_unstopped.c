#include "target/read_unstopped.h"

#include "common/foreach.h"
#include "target/perf_sampler.h"
#include "target/unwind.h"

enum {
    POLL_US = 100,
    MAX_SAMPLERS = 128,
    KERNEL_ONLY_NS = 10000000, /* the time of 200 sampler interrupts, none of which found user code */
    UNSAMPLED_WAIT_US = 20000,
    LARGE_TRANSFER_BYTES = 64 << 10,
    KERNEL_TO_USER_RATIO = 50, /* far past that of a loop that polls or yields */
};

bool thread_is_still_asleep(const struct thread_sample *thread)
{
    return thread->is_asleep && procfs_syscall(thread->tid, &(struct syscall_state){ 0 }) &&
           procfs_switches(thread->tid, procfs_usage(thread->tid)) == thread->switches;
}

bool read_sleeping_thread(struct process *process, struct thread_sample *thread)
{
    struct thread_sample read = *thread;
    read.usage = procfs_usage(read.tid);
    read.switches = procfs_switches(read.tid, read.usage);
    if (!procfs_syscall(read.tid, &read.entry))
        return false;
    struct registers registers = { 0 };
    registers_set(&registers, REGISTER_SP, read.entry.sp);
    registers_set(&registers, REGISTER_PC, read.entry.pc);
    read.is_asleep = true;
    read.is_in_io = false;
    read.state = procfs_state(read.tid);
    read.copy = thread_copy_new(process, &registers);
    if (read.copy->is_truncated)
        unwind_complete_copy(process, read.copy);
    if (!thread_is_still_asleep(&read)) {
        thread_copy_free(read.copy);
        return false;
    }
    g_clear_pointer(&thread->copy, thread_copy_free);
    *thread = read;
    return true;
}

/* A thread that was running when we first saw it. */
struct running_thread {
    struct process *process;
    struct thread_sample *thread;
    struct perf_sampler *sampler;
    uint64_t cpu_ns, later_cpu_ns; /* without a sample: in all, and since half the limit was seen */
    int64_t since_us; /* 0 while it waits for a sampler */
    uint64_t io_bytes;
};

struct samplers {
    size_t open;
    size_t max; /* lowered when the kernel has no room for more */
};

static void start_sampling(struct running_thread *running, struct samplers *samplers)
{
    if (samplers->open >= samplers->max)
        return;
    running->sampler = perf_sampler_new(running->thread->tid);
    samplers->open += running->sampler != NULL;
    if (!running->sampler && samplers->open > 0) {
        samplers->max = samplers->open;
        return;
    }
    running->io_bytes = running->sampler ? 0 : procfs_io_bytes(running->thread->tid);
    running->since_us = g_get_monotonic_time();
}

static bool seems_to_move_data(const struct running_thread *running)
{
    struct procfs_stat stat = procfs_stat(running->thread->tid);
    return procfs_io_bytes(running->thread->tid) >= running->io_bytes + LARGE_TRANSFER_BYTES ||
           stat.kernel_ticks > KERNEL_TO_USER_RATIO * (stat.user_ticks + 1);
}

/* Returns true when the thread has been read, or cannot be. */
static bool poll_running_thread(struct running_thread *running, int64_t timeout_us)
{
    struct thread_sample *thread = running->thread;
    int64_t waited_us = g_get_monotonic_time() - running->since_us;
    /* A virtual machine's pause counts as CPU time too, so one jump in that time does not end the wait. */
    bool was_in_kernel = running->cpu_ns >= KERNEL_ONLY_NS / 2;
    uint64_t cpu_ns = running->sampler ? perf_sampler_cpu_ns(running->sampler) : 0;
    running->later_cpu_ns += was_in_kernel ? cpu_ns - running->cpu_ns : 0;
    running->cpu_ns = cpu_ns;
    thread->copy = running->sampler ? perf_sampler_take(running->sampler) : NULL;
    if (thread->copy || read_sleeping_thread(running->process, thread))
        return true;
    if (running->later_cpu_ns < KERNEL_ONLY_NS / 2 &&
        waited_us < (running->sampler ? timeout_us : UNSAMPLED_WAIT_US))
        return false;
    thread->is_in_io = running->sampler ? cpu_ns >= KERNEL_ONLY_NS : seems_to_move_data(running);
    return true;
}

static void poll_running_threads(GArray *running_threads, int64_t timeout_us)
{
    struct samplers samplers = { .max = MAX_SAMPLERS };
    for (int64_t start = g_get_monotonic_time(); running_threads->len > 0;) {
        for (guint i = running_threads->len; i > 0; i--) {
            struct running_thread *running = &g_array_index(running_threads, struct running_thread, i - 1);
            if (!running->since_us)
                start_sampling(running, &samplers);
            if (!running->since_us || !poll_running_thread(running, timeout_us))
                continue;
            samplers.open -= running->sampler != NULL;
            g_clear_pointer(&running->sampler, perf_sampler_free);
            g_array_remove_index_fast(running_threads, i - 1);
        }
        if (running_threads->len > 0)
            g_usleep(POLL_US + MIN(g_get_monotonic_time() - start, timeout_us) / 16);
    }
}

static void drop_ended(GArray *threads)
{
    guint kept = 0;
    FOR_EACH (struct thread_sample, thread, threads) {
        if (procfs_state_is_ended(thread->is_asleep ? thread->state : procfs_state(thread->tid)))
            g_clear_pointer(&thread->copy, thread_copy_free);
        else
            g_array_index(threads, struct thread_sample, kept++) = *thread;
    }
    g_array_set_size(threads, kept);
}

void read_unstopped_threads(struct process_sample *const *samples, size_t count, int64_t timeout_us)
{
    g_autoptr(GArray) running_threads = g_array_new(FALSE, FALSE, sizeof(struct running_thread));
    for (size_t i = 0; i < count; i++) {
        struct process *process = samples[i]->process;
        process_sample_add_new_threads(samples[i]);
        FOR_EACH (struct thread_sample, thread, samples[i]->threads)
            if (!read_sleeping_thread(process, thread) && !procfs_has_ended(thread->tid))
                g_array_append_vals(running_threads,
                                    &(struct running_thread){ .process = process, .thread = thread }, 1);
    }
    poll_running_threads(running_threads, timeout_us);
    for (size_t i = 0; i < count; i++)
        drop_ended(samples[i]->threads);
}
