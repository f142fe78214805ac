#include "collect/errors/signals.h"

#include "collect/errors/signal_number.h"
#include "target/core.h"

/* A handler that crashes may be called again and again. The outermost calls come first, and matter most. */
enum { MAX_HANDLERS = 4 };

static uint64_t blocked_now(struct process *process, pid_t tid)
{
    const struct core *core = process_core(process);
    if (!core)
        return procfs_status(tid).blocked_signals;
    FOR_EACH (const struct core_thread, thread, core->threads)
        if (thread->tid == tid)
            return thread->blocked_signals;
    return 0;
}

/* The frame of a handler that has since moved to an alternate stack lies outside the copy. */
static bool read_frame(struct process *process, const struct thread_copy *copy, uint64_t address,
                       struct signal_frame *ret)
{
    if (copy->size < sizeof *ret || address - copy->start > copy->size - sizeof *ret)
        return process_read(process, address, ret, sizeof *ret);
    memcpy(ret, copy->stack + (address - copy->start), sizeof *ret);
    return true;
}

/* Returns the index after the first frame at `code`, from `first` on. */
static size_t index_after(const struct stack *stack, size_t first, struct code_address code)
{
    for (size_t i = first; code.binary && i < stack->depth; i++)
        if (stack->frames[i]->offset == code.offset && stack->frames[i]->module == binary_path(code.binary))
            return i + 1;
    return stack->depth;
}

static bool is_in_abort(const struct stack *stack, size_t first)
{
    enum { FRAMES_ABOVE_ABORT = 4 };
    for (size_t i = first; i < MIN(stack->depth, first + FRAMES_ABOVE_ABORT); i++)
        if (stack->frames[i]->owner == OWNER_SYSTEM && g_strcmp0(stack->frames[i]->function, "abort") == 0)
            return true;
    return false;
}

void signals_read(struct snapshot *snapshot, struct process *process, const struct thread_sample *thread,
                  const GArray *frames, const struct stack *stack, GArray **errors)
{
    g_autoptr(GArray) found = NULL;
    uint64_t blocked = 0;
    size_t first = 0;
    FOR_EACH (const struct unwound_frame, frame, frames) {
        struct signal_frame saved;
        if (!frame->is_signal_frame ||
            !read_frame(process, thread->copy, frame->registers.value[REGISTER_SP], &saved))
            continue;
        first = index_after(stack, first, frame->code);
        struct signal_description signal = signal_number_describe(
            process, &saved, found ? blocked : blocked_now(process, thread->tid), is_in_abort(stack, first));
        blocked = saved.blocked;
        struct rank_error error = { RANK_ERROR_SIGNAL, ERROR_HANDLING, thread->tid, signal.name,
                                    .message = signal.meaning };
        if (first < stack->depth)
            error.stack = snapshot_intern_stack(snapshot, stack->frames + first, stack->depth - first,
                                                stack->is_complete);
        rank_errors_append(&found, &error);
    }
    for (guint i = 0; found && i < MIN(found->len, MAX_HANDLERS); i++)
        rank_errors_append(errors, &g_array_index(found, struct rank_error, found->len - 1 - i));
}
