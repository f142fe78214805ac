#include "target/unstopped.h"

#include "common/array.h"
#include "target/perf_sampler.h"
#include "target/unwind.h"

enum {
    NAP_US = 100,
    MOST_SAMPLERS = 128,
    KERNEL_ONLY_NS = 10000000, /* 200 of a sampler's interrupts */
    UNSAMPLED_WATCH_US = 20000,
    LARGE_TRANSFER_BYTES = 64 << 10,
    KERNEL_TO_USER_RATIO = 50, /* far past that of a loop that polls or yields */
};

bool unstopped_still_sleeps(const struct thread_sample *thread)
{
    return thread->is_asleep && procfs_kernel_entry(thread->tid, &(struct kernel_entry){ 0 }) &&
           procfs_switches(thread->tid, procfs_usage(thread->tid)) == thread->switches;
}

bool unstopped_read_sleeper(struct process *process, struct thread_sample *thread)
{
    struct thread_sample read = *thread;
    read.usage = procfs_usage(read.tid);
    read.switches = procfs_switches(read.tid, read.usage);
    if (!procfs_kernel_entry(read.tid, &read.entry))
        return false;
    struct registers registers = { 0 };
    registers_set(&registers, REGISTER_SP, read.entry.sp);
    registers_set(&registers, REGISTER_PC, read.entry.pc);
    read.is_asleep = true;
    read.is_in_io = false;
    read.state = procfs_state(read.tid);
    read.copy = thread_copy_new(process, &registers);
    if (read.copy->cut_short)
        unwind_complete_copy(process, read.copy);
    if (!unstopped_still_sleeps(&read)) {
        thread_copy_free(read.copy);
        return false;
    }
    g_clear_pointer(&thread->copy, thread_copy_free);
    *thread = read;
    return true;
}

/* A thread that was running when we first saw it. */
struct runner {
    struct process *process;
    struct thread_sample *thread;
    struct perf_sampler *sampler;
    int64_t since_us; /* 0 while it waits for a sampler */
    uint64_t io_bytes;
};

struct samplers {
    size_t open;
    size_t most; /* lowered when the kernel has no room for more */
};

static void begin_watch(struct runner *runner, struct samplers *samplers)
{
    if (samplers->open >= samplers->most)
        return;
    runner->sampler = perf_sampler_new(runner->thread->tid);
    samplers->open += runner->sampler != NULL;
    if (!runner->sampler && samplers->open > 0) {
        samplers->most = samplers->open;
        return;
    }
    runner->io_bytes = runner->sampler ? 0 : procfs_io_bytes(runner->thread->tid);
    runner->since_us = g_get_monotonic_time();
}

static bool seems_to_move_data(const struct runner *runner)
{
    struct cpu_ticks ticks = procfs_cpu_ticks(runner->thread->tid);
    return procfs_io_bytes(runner->thread->tid) >= runner->io_bytes + LARGE_TRANSFER_BYTES ||
           ticks.kernel > KERNEL_TO_USER_RATIO * (ticks.user + 1);
}

/* True when there is no more to learn. */
static bool watch(struct runner *runner, int64_t patience_us)
{
    struct thread_sample *thread = runner->thread;
    int64_t waited_us = g_get_monotonic_time() - runner->since_us;
    bool stays_in_kernel = runner->sampler && perf_sampler_cpu_ns(runner->sampler) >= KERNEL_ONLY_NS;
    thread->copy = runner->sampler ? perf_sampler_take(runner->sampler) : NULL;
    if (thread->copy || unstopped_read_sleeper(runner->process, thread))
        return true;
    if (!stays_in_kernel && waited_us < (runner->sampler ? patience_us : UNSAMPLED_WATCH_US))
        return false;
    thread->is_in_io = runner->sampler ? stays_in_kernel : seems_to_move_data(runner);
    return true;
}

static void watch_all(GArray *runners, int64_t patience_us)
{
    struct samplers samplers = { .most = MOST_SAMPLERS };
    for (int64_t start = g_get_monotonic_time(); runners->len > 0;) {
        for (guint i = runners->len; i > 0; i--) {
            struct runner *runner = &g_array_index(runners, struct runner, i - 1);
            if (!runner->since_us)
                begin_watch(runner, &samplers);
            if (!runner->since_us || !watch(runner, patience_us))
                continue;
            samplers.open -= runner->sampler != NULL;
            g_clear_pointer(&runner->sampler, perf_sampler_free);
            g_array_remove_index_fast(runners, i - 1);
        }
        if (runners->len > 0)
            g_usleep(NAP_US + MIN(g_get_monotonic_time() - start, patience_us) / 16);
    }
}

static void drop_ended(GArray *threads)
{
    guint kept = 0;
    FOR_EACH (struct thread_sample, thread, threads) {
        if (strchr("ZX", thread->is_asleep ? thread->state : procfs_state(thread->tid)))
            g_clear_pointer(&thread->copy, thread_copy_free);
        else
            g_array_index(threads, struct thread_sample, kept++) = *thread;
    }
    g_array_set_size(threads, kept);
}

void unstopped_read(struct process_sample *const *samples, size_t count, int64_t patience_us)
{
    g_autoptr(GArray) runners = g_array_new(FALSE, FALSE, sizeof(struct runner));
    for (size_t i = 0; i < count; i++) {
        struct process *process = samples[i]->process;
        process_sample_add_new_threads(samples[i]);
        FOR_EACH (struct thread_sample, thread, samples[i]->threads)
            if (!unstopped_read_sleeper(process, thread) && !strchr("ZX", procfs_state(thread->tid)))
                g_array_append_vals(runners, &(struct runner){ .process = process, .thread = thread }, 1);
    }
    watch_all(runners, patience_us);
    for (size_t i = 0; i < count; i++)
        drop_ended(samples[i]->threads);
}
