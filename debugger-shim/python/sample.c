#include "python/sample.h"

#include "common/foreach.h"
#include "target/read_unstopped.h"

/* With more frames than this, the length of a stop would depend on the program's depth. */
enum { MAX_FRAMES_IN_STOP = 256 };

static void free_stack(void *data)
{
    struct python_stack *stack = data;
    g_array_unref(stack->frames);
    g_free(stack);
}

struct python_sample *python_sample_new(struct process *process)
{
    struct python *python = python_new(process);
    if (!python)
        return NULL;
    struct python_sample *sample = g_new(struct python_sample, 1);
    *sample = (struct python_sample){ .python = python,
                                      .still = g_hash_table_new(NULL, NULL),
                                      .stacks = g_ptr_array_new_with_free_func(free_stack) };
    if (!python->unread_reason)
        sample->before = python_threads_read(python, 0);
    return sample;
}

void python_sample_copy(struct python_sample *sample, bool is_in_stop)
{
    if (sample && sample->before)
        sample->after = python_threads_read(sample->python, is_in_stop ? MAX_FRAMES_IN_STOP : 0);
}

void python_sample_check(struct python_sample *sample, const struct process_sample *native,
                         struct thread_stop *stop)
{
    if (!sample || !sample->after)
        return;
    FOR_EACH (const struct thread_sample, thread, native->threads)
        if (!stop || (thread->is_stopped ? thread_stop_has_held(stop) : thread_is_still_asleep(thread)))
            g_hash_table_add(sample->still, GINT_TO_POINTER(thread->tid));
}

void python_sample_copy_late(struct python_sample *sample, const struct process_sample *native)
{
    if (!sample || sample->after)
        return;
    python_sample_copy(sample, false);
    FOR_EACH (const struct thread_sample, thread, native->threads)
        if (!thread->is_stopped && thread_is_still_asleep(thread))
            g_hash_table_add(sample->still, GINT_TO_POINTER(thread->tid));
}

const struct python_stack *python_sample_stack(const struct python_sample *sample, pid_t tid)
{
    if (!sample)
        return NULL;
    FOR_EACH_PTR (const struct python_stack, stack, sample->stacks)
        if (stack->tid == tid)
            return stack;
    return NULL;
}

void python_sample_free(struct python_sample *sample)
{
    if (!sample)
        return;
    g_clear_pointer(&sample->before, g_array_unref);
    g_clear_pointer(&sample->after, g_array_unref);
    g_hash_table_unref(sample->still);
    g_ptr_array_unref(sample->stacks);
    python_free(sample->python);
    g_free(sample);
}
