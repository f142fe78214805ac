#include "python/native_stack.h"

#include "common/foreach.h"
#include "target/cfi.h"
#include "target/jumps.h"

enum { MAX_NATIVE_FRAME_BYTES = 16 << 10 };

static bool is_in_interpreter(const struct python *python, const struct unwound_frame *frame)
{
    return frame->code.binary == python->module->binary;
}

static size_t find_by_address(const struct python *python, const struct native_stack *stack, uint64_t address)
{
    for (size_t i = 0; i < stack->frames->len; i++) {
        const struct unwound_frame *frame = native_frame(stack, i);
        if (is_in_interpreter(python, frame) && address >= frame->registers.value[REGISTER_SP] &&
            address < frame->cfa)
            return i;
    }
    return stack->frames->len;
}

/* Returns the lowest address at or above the stack pointer that ties one of the frames to this stack, or 0.
 * Where the unwinder gave up, the rest of the copy counts too. */
static uint64_t lowest_address(const struct python *python, const struct native_stack *stack,
                               const GArray *frames)
{
    const struct thread_copy *copy = stack->thread->copy;
    uint64_t last = 0;
    FOR_EACH (const struct python_frame, frame, frames) {
        if (frame->c_stack != last && (find_by_address(python, stack, frame->c_stack) < stack->frames->len ||
                                       (!stack->is_complete && frame->c_stack - copy->start < copy->size)))
            return frame->c_stack;
        last = frame->c_stack;
    }
    return 0;
}

/* 3.9 keeps no address on the C stack, and no thread id but the pthread_t. */
static const struct python_thread *find_by_pthread(const struct python *python, pid_t tid,
                                                   const GArray *threads)
{
    pid_t own_tid = process_core(python->process) ? tid : procfs_status(tid).own_tid ?: tid;
    FOR_EACH (const struct python_thread, thread, threads) {
        uint64_t pthread = python_word(python, thread->state + python->layout.thread.pthread);
        if (thread->frames && thread->frames->len > 0 &&
            python_int32(python, pthread + GLIBC_PTHREAD_TID) == own_tid)
            return thread;
    }
    return NULL;
}

const struct python_thread *native_stack_find_thread(const struct python *python,
                                                     const struct native_stack *stack, const GArray *threads)
{
    if (python->layout.thread.pthread)
        return find_by_pthread(python, stack->thread->tid, threads);
    const struct python_thread *found = NULL;
    uint64_t lowest = UINT64_MAX;
    FOR_EACH (const struct python_thread, thread, threads) {
        uint64_t address = lowest_address(python, stack, thread->frames);
        if (address && address < lowest) {
            lowest = address;
            found = thread;
        }
    }
    return found;
}

/* The compiler moves the loop's rare paths into a part of their own, which has no name in a stripped
 * interpreter. */
GArray *native_stack_find_evaluations(const struct python *python, const struct native_stack *stack)
{
    const struct module *module = python->module;
    uint64_t loop = python_symbol(python, "_PyEval_EvalFrameDefault") - module->bias;
    g_autoptr(GArray) parts = jumps_out_of(module->binary, loop);
    GArray *indexes = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < stack->frames->len; i++) {
        const struct unwound_frame *frame = native_frame(stack, i);
        uint64_t start = is_in_interpreter(python, frame) ? cfi_function_start(frame->code) : 0;
        if (start && (start == loop || jumps_reach(parts, start)))
            g_array_append_val(indexes, i);
    }
    return indexes;
}

/* In 3.9 each Python frame has a native frame of its own. They are counted from the outermost if that is
 * known, because the innermost may be just starting or ending. */
static void locate_by_count(const struct python *python, const struct native_stack *stack, GArray *frames)
{
    g_autoptr(GArray) indexes = native_stack_find_evaluations(python, stack);
    for (size_t i = 0; i < frames->len; i++) {
        size_t nth = stack->is_complete ? i + indexes->len - frames->len : i;
        g_array_index(frames, struct python_frame, i).native =
            nth < indexes->len ? g_array_index(indexes, size_t, nth) : stack->frames->len;
    }
}

void native_stack_locate(const struct python *python, const struct native_stack *stack, GArray *frames)
{
    if (python->layout.thread.pthread) {
        locate_by_count(python, stack, frames);
        return;
    }
    const struct python_frame *inner = NULL;
    FOR_EACH (struct python_frame, frame, frames) {
        frame->native = inner && inner->c_stack == frame->c_stack
                            ? inner->native
                            : find_by_address(python, stack, frame->c_stack);
        inner = frame;
    }
}

/* An instruction is followed by its caches, so its length varies. What counts is that the line is the same.
 */
static bool points_at(const struct python *python, const struct python_frame *frame, uint64_t address)
{
    enum { LONGEST_INSTRUCTION = 20 };
    uint64_t distance = address - frame->code->bytecode - frame->offset;
    return distance == 0 || (distance <= LONGEST_INSTRUCTION &&
                             python_code_line(python, frame->code, frame->offset + (int64_t)distance - 1) ==
                                 python_code_line(python, frame->code, frame->offset));
}

/* Across a call, the evaluation loop keeps the address of the current or the next instruction. Registers that
 * point into the bytecode decide, because a word on the stack may be left over from an earlier instruction.
 */
bool native_stack_confirms(const struct python *python, const struct native_stack *stack,
                           const struct python_frame *frame)
{
    const struct unwound_frame *native = native_frame(stack, frame->native);
    bool is_elsewhere = false;
    for (int i = 0; i < REGISTER_COUNT; i++) {
        uint64_t value = registers_have(&native->registers, i) ? native->registers.value[i] : 0;
        if (points_at(python, frame, value))
            return true;
        is_elsewhere |= value > frame->code->bytecode && value - frame->code->bytecode < frame->code->size;
    }
    uint64_t sp = native->registers.value[REGISTER_SP], value;
    for (uint64_t at = sp; !is_elsewhere && at < MIN(native->cfa, sp + MAX_NATIVE_FRAME_BYTES); at += PY_WORD)
        if (thread_copy_read(stack->thread->copy, at, &value) && points_at(python, frame, value))
            return true;
    return false;
}
