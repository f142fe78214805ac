#include "report/shown_frames.h"

#include "snapshot/library.h"

/* Without lines, only the offset tells the user's call sites apart. A thread that runs in the innermost frame
 * is at another instruction each time. */
static struct location frame_at(const struct stack *stack, size_t index)
{
    struct location frame = *stack->frames[index];
    if (frame.line || (frame.file && index == 0) ||
        (frame.function && (index == 0 || !location_is_user_code(&frame))))
        frame.offset = 0;
    return frame;
}

GArray *shown_frames_all(const struct stack *stack)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t i = 0; i < stack->depth; i++) {
        struct location frame = frame_at(stack, i);
        g_array_append_val(shown, frame);
    }
    return shown;
}

/* Each of the next functions adds what stands for the frames from `first` on, and returns the index of the
 * frame after them. It returns `first` if they are not of its kind. */

/* The recorder's name for the call is preferred, because a tail call may have left the stack without one. */
static size_t add_mpi_frames(GArray *shown, const struct stack *stack, size_t first, const char *recorded)
{
    size_t end;
    const char *call = stack_mpi_call_at(stack, first, &end);
    struct location frame = { .function = (first == 0 ? recorded : NULL) ?: call ?: "(inside MPI)", .owner = OWNER_MPI };
    if (end > first)
        g_array_append_val(shown, frame);
    return end;
}

static size_t add_system_frames(GArray *shown, const struct stack *stack, size_t first)
{
    size_t end = first;
    while (end < stack->depth && stack->frames[end]->owner == OWNER_SYSTEM)
        end++;
    bool starts_thread = stack->is_complete && first > 0 && end + 1 >= stack->depth;
    if (end > first && !starts_thread) {
        struct location frame = frame_at(stack, end - 1);
        g_array_append_val(shown, frame);
    }
    return end;
}

/* An interpreter whose own frames could not be read keeps its native ones. */
static bool is_folded(const struct location *frame, bool has_python)
{
    if (frame->owner != OWNER_PROGRAM || location_is_user_code(frame))
        return false;
    if (location_interpreter(frame))
        return has_python;
    return g_strcmp0(frame->function, "_start") != 0;
}

/* A thread that the user's code has no part in keeps the lines of Python that it runs. */
static void add_python_lines(GArray *shown, const struct stack *stack, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (stack->frames[i]->is_python && stack->frames[i]->file)
            g_array_append_vals(shown, stack->frames[i], 1);
}

/* Returns the frame that best stands for a call out of the user's code, or NULL for the interpreter's own. */
static const struct location *find_entry(const struct stack *stack, size_t first, size_t end)
{
    const struct location *entry = stack_library_entry(stack, first, end);
    for (size_t i = end; !entry && i-- > first;)
        if (stack->frames[i]->is_python || !location_interpreter(stack->frames[i]))
            entry = stack->frames[i];
    return entry;
}

static size_t add_library_frames(GArray *shown, const struct stack *stack, size_t first, bool has_python)
{
    size_t end = first, next = first;
    for (; next < stack->depth; next++) {
        if (is_folded(stack->frames[next], has_python))
            end = next + 1;
        else if (end == first || stack->frames[next]->owner != OWNER_SYSTEM)
            break;
    }
    bool has_caller = next < stack->depth && g_strcmp0(stack->frames[next]->function, "_start") != 0;
    if (has_python && !has_caller) {
        if (!location_is_user_line(stack_user_location(stack)))
            add_python_lines(shown, stack, first, end);
        return end;
    }
    const struct location *entry = find_entry(stack, first, end);
    if (entry) {
        struct location frame = { library_written_name(entry->function) ?: entry->function,
                                  .module = entry->module, .owner = entry->owner,
                                  .is_python = entry->is_python,
                                  .offset = entry->function ? 0 : entry->offset };
        g_array_append_val(shown, frame);
    }
    return end;
}

static size_t add_own_frame(GArray *shown, const struct stack *stack, size_t index)
{
    struct location frame = frame_at(stack, index);
    if (g_strcmp0(frame.function, "_start") != 0)
        g_array_append_val(shown, frame);
    return index + 1;
}

GArray *shown_frames_folded(const struct stack *stack, const char *recorded_call)
{
    bool has_python = false;
    for (size_t i = 0; i < stack->depth; i++)
        has_python |= stack->frames[i]->is_python;
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t first = 0, end; first < stack->depth; first = end) {
        end = add_mpi_frames(shown, stack, first, recorded_call);
        end = end > first ? end : add_system_frames(shown, stack, first);
        end = end > first ? end : add_library_frames(shown, stack, first, has_python);
        end = end > first ? end : add_own_frame(shown, stack, first);
    }
    return shown;
}
