#include "variables/user_frames.h"

#include "variables/dropped_stores.h"
#include "variables/entry_value.h"

enum { WORD = sizeof(uint64_t) };

struct user_frames *user_frames_new(struct snapshot *snapshot, struct process *process)
{
    struct user_frames *frames = g_new(struct user_frames, 1);
    *frames = (struct user_frames){ snapshot, process, g_array_new(FALSE, FALSE, sizeof(struct user_frame)),
                                    g_ptr_array_new_with_free_func(g_free) };
    return frames;
}

void user_frames_free(struct user_frames *frames)
{
    g_array_unref(frames->list);
    g_ptr_array_unref(frames->threads);
    g_free(frames);
}

bool frame_is_calling(const struct stack_frame *frame)
{
    const struct unwound_frame *unwound = &frame->unwound;
    return unwound->registers.value[REGISTER_PC] != unwound->bias + unwound->code.offset;
}

bool frame_has_frame_pointer(const struct stack_frame *frame)
{
    const struct registers *registers = &frame->unwound.registers;
    return registers_have(registers, REGISTER_BP) &&
           frame->unwound.cfa == registers->value[REGISTER_BP] + 2 * WORD;
}

bool frame_has_lost(const struct stack_frame *frame, uint64_t address)
{
    const struct thread_copy *copy = frame->context.copy;
    uint64_t sp = frame->unwound.registers.value[REGISTER_SP], cfa = frame->unwound.cfa;
    if (address < sp || address >= cfa || address - copy->start < copy->size)
        return false;
    uint64_t return_address = (frame_is_calling(frame) ? sp : cfa) - WORD, before, now;
    return !thread_copy_read(copy, return_address, &before) ||
           !process_read(frame->context.process, return_address, &now, sizeof now) || now != before;
}

/* Unoptimized code gives one place for a variable, which is wrong while its frame is being built or torn
 * down.
 */
static bool is_incomplete(const struct stack_frame *frame)
{
    static const char endbr64[] = "\xf3\x0f\x1e\xfa", prologue[] = "\x55\x48\x89\xe5";
    Dwarf_Addr start;
    char code[8];
    return !frame_is_calling(frame) && !frame_has_frame_pointer(frame) &&
           dwarf_lowpc(&frame->scopes->function, &start) == 0 &&
           process_read(frame->context.process, start + frame->context.bias, code, sizeof code) &&
           memcmp(code + (memcmp(code, endbr64, 4) == 0 ? 4 : 0), prologue, 4) == 0;
}

static void prepare_context(struct stack_frame *frame, struct process *process,
                            const struct thread_copy *copy)
{
    frame->context = (struct dwarf_context){ .registers = &frame->unwound.registers,
                                             .copy = copy,
                                             .process = process,
                                             .bias = frame->unwound.bias + frame->scopes->dwarf_bias,
                                             .cfa = frame->unwound.cfa,
                                             .entry_value = entry_value_find };
    uint64_t base;
    if (!is_incomplete(frame) &&
        dwarf_result_is_known(dwarf_expression_evaluate(&frame->scopes->frame_base, &frame->context, &base)))
        frame->context.frame_base = base;
}

static bool is_at(const struct location *location, struct code_address code)
{
    return code.binary && !location->is_python && location->offset == code.offset &&
           location->module == binary_path(code.binary);
}

/* Returns the first frame from `first` on that is at the location, or `count`. */
static size_t find_frame(const struct stack_frame *frames, size_t first, size_t count,
                         const struct location *location)
{
    while (first < count && !is_at(location, frames[first].unwound.code))
        first++;
    return first;
}

static struct stack_frame *unwind(struct user_frames *frames, const struct thread_copy *copy,
                                  size_t *count_ret)
{
    g_autoptr(GArray) unwound = unwind_thread(frames->process, copy, &(bool){ false });
    struct stack_frame *all = g_new0(struct stack_frame, unwound->len);
    for (guint i = 0; i < unwound->len; i++) {
        all[i].unwound = g_array_index(unwound, struct unwound_frame, i);
        all[i].caller = i + 1 < unwound->len ? &all[i + 1] : NULL;
    }
    g_ptr_array_add(frames->threads, all);
    *count_ret = unwound->len;
    return all;
}

static bool is_native_user_line(const struct location *location)
{
    return !location->is_python && location_is_user_line(location);
}

/* A location in the stack belongs to the inlined call with its function and line. */
static void add_user_frames(struct user_frames *frames, const struct stack_frame *frame,
                            const struct thread *thread, size_t *at)
{
    const struct stack *stack = thread->stack;
    const struct source_location *sources = line_info_locations(frame->unwound.code, &(size_t){ 0 });
    for (size_t i = 0; i < frame->scopes->count && *at < stack->depth; i++) {
        const struct location *location = stack->frames[*at];
        if (!is_at(location, frame->unwound.code) || location->function != sources[i].function ||
            location->line != sources[i].line)
            continue;
        struct user_frame user_frame = { frame, frame->scopes->locals[i], location };
        if (is_native_user_line(location))
            g_array_append_val(frames->list, user_frame);
        ++*at;
    }
}

void user_frames_add_thread(struct user_frames *frames, const struct thread *thread,
                            const struct thread_copy *copy)
{
    const struct stack *stack = thread->stack;
    struct stack_frame *all = NULL;
    size_t count = 0, next = 0;
    for (size_t at = 0; stack && at < stack->depth;) {
        size_t before = at;
        if (is_native_user_line(stack->frames[at])) {
            all = all ?: unwind(frames, copy, &count);
            size_t index = find_frame(all, next, count, stack->frames[at]);
            if (index < count && (all[index].scopes = locals_at(all[index].unwound.code))) {
                all[index].tid = thread->tid;
                prepare_context(&all[index], frames->process, copy);
                dropped_stores_find(&all[index]);
                add_user_frames(frames, &all[index], thread, &at);
                next = index + 1;
            }
        }
        at += at == before;
    }
}
