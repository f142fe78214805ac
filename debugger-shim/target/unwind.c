#include "target/unwind.h"

#include "target/binary_private.h"
#include "target/cfi.h"
#include "target/frame_pointer.h"

enum { MAX_FRAMES = 1024, WORD = sizeof(uint64_t), MAX_SEARCH_BYTES = 64 << 10, MAX_GUESSES = 64 };

struct unwind_cursor {
    struct process *process;
    const struct thread_copy *copy;
    struct registers registers;
    bool after_call; /* pc is a return address */
};

static struct code_address cursor_code(const struct unwind_cursor *cursor)
{
    return process_code_at(cursor->process, cursor->registers.value[REGISTER_PC] - cursor->after_call);
}

/* Code made at run time, such as Julia's, has no rules that we can see, but keeps a frame pointer. */
static enum cfi_result follow_frame_pointer(const struct thread_copy *copy, struct registers *registers)
{
    uint64_t bp = registers->value[REGISTER_BP], caller_bp, pc;
    if (!registers_have(registers, REGISTER_BP) || bp < registers->value[REGISTER_SP] || bp % WORD != 0 ||
        !thread_copy_read(copy, bp, &caller_bp) || !thread_copy_read(copy, bp + WORD, &pc) || pc == 0)
        return CFI_FAILED;
    registers->known = 0;
    registers_set(registers, REGISTER_BP, caller_bp);
    registers_set(registers, REGISTER_SP, bp + 2 * WORD);
    registers_set(registers, REGISTER_PC, pc);
    return CFI_CALLER;
}

/* The _start of an old glibc has no rules, and conda-forge has linked Python with one. */
static bool is_at_entry_point(const struct process *process, struct code_address code)
{
    enum { START_BYTES = 48 };
    size_t count;
    const struct module *executable = process_modules(process, &count);
    return count > 0 && code.binary == executable->binary &&
           code.offset - elf64_getehdr(code.binary->elf)->e_entry < START_BYTES;
}

/* Appends frames until one has no known caller, and says why. The cursor is left at that frame. */
static enum cfi_result walk(struct unwind_cursor *cursor, GArray *frames)
{
    while (frames->len < MAX_FRAMES) {
        struct unwound_frame frame = { .code = cursor_code(cursor), .registers = cursor->registers };
        frame.bias = frame.registers.value[REGISTER_PC] - cursor->after_call - frame.code.offset;
        uint64_t sp = cursor->registers.value[REGISTER_SP];
        enum cfi_result result = cfi_step(frame.code, cursor->copy, &cursor->registers, &frame.cfa);
        frame.is_signal_frame = result == CFI_INTERRUPTED_CALLER;
        g_array_append_val(frames, frame);
        if (result == CFI_NO_RULE)
            result = is_at_entry_point(cursor->process, frame.code)
                         ? CFI_OUTERMOST
                         : follow_frame_pointer(cursor->copy, &cursor->registers);
        if (result != CFI_CALLER && result != CFI_INTERRUPTED_CALLER)
            return result;
        cursor->after_call = result == CFI_CALLER;
        if (cursor->after_call && cursor->registers.value[REGISTER_SP] < sp)
            return CFI_FAILED;
        if (cursor->after_call && cursor->registers.value[REGISTER_PC] == 0)
            return CFI_FAILED;
    }
    return CFI_FAILED;
}

/* Walks on from the last frame with a guess at its frame pointer, and keeps the frames if they lead out. */
static bool try_frame_pointer(struct unwind_cursor cursor, uint64_t bp, GArray *frames)
{
    size_t known = frames->len;
    struct unwound_frame last = g_array_index(frames, struct unwound_frame, known - 1);
    registers_set(&cursor.registers, REGISTER_BP, bp);
    g_array_set_size(frames, known - 1);
    if (walk(&cursor, frames) == CFI_OUTERMOST)
        return true;
    g_array_set_size(frames, known - 1);
    g_array_append_val(frames, last);
    return false;
}

/* The frame pointer points just below the function's return address, so look up the stack for that. */
static bool search_frame_pointer(const struct unwind_cursor *cursor, GArray *frames)
{
    struct code_address code = cursor_code(cursor);
    uint64_t start = cfi_function_start(code);
    if (!start)
        return false;
    uint64_t function = cursor->registers.value[REGISTER_PC] - cursor->after_call - (code.offset - start);
    uint64_t lowest =
        cursor->registers.value[REGISTER_SP] + frame_pointer_min_distance(cursor->process, function);
    int guesses = 0;
    for (enum call_evidence wanted = CALL_CERTAIN; wanted != CALL_NONE; wanted--) {
        uint64_t word;
        for (uint64_t bp = lowest; bp < lowest + MAX_SEARCH_BYTES && guesses < MAX_GUESSES &&
                                   thread_copy_read(cursor->copy, bp + WORD, &word);
             bp += WORD) {
            if (frame_pointer_call_evidence(cursor->process, word, function) != wanted)
                continue;
            if (try_frame_pointer(*cursor, bp, frames))
                return true;
            guesses++;
        }
    }
    return false;
}

static GArray *unwind(struct process *process, const struct thread_copy *copy, bool *complete_ret)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct unwound_frame));
    struct unwind_cursor cursor = { process, copy, copy->registers, false };
    enum cfi_result end = walk(&cursor, frames);
    *complete_ret =
        end == CFI_OUTERMOST || (end == CFI_NEEDS_FRAME_POINTER && search_frame_pointer(&cursor, frames));
    return frames;
}

GArray *unwind_thread(struct process *process, const struct thread_copy *copy, bool *complete_ret)
{
    if (copy->extra_source)
        return unwind(process, copy, complete_ret);
    struct thread_copy *kept = (struct thread_copy *)copy;
    kept->frames = kept->frames ?: unwind(process, copy, &kept->has_all_frames);
    *complete_ret = kept->has_all_frames;
    return g_array_ref(kept->frames);
}

void unwind_complete_copy(struct process *process, struct thread_copy *copy)
{
    bool is_complete;
    g_clear_pointer(&copy->frames, g_array_unref);
    copy->extra_words = g_hash_table_new(NULL, NULL);
    copy->extra_source = process;
    g_array_unref(unwind_thread(process, copy, &is_complete));
    copy->extra_source = NULL;
}
