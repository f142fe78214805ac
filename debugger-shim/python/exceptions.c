#include "python/exceptions.h"

#include "common/foreach.h"
#include "python/dict.h"
#include "python/locations.h"
#include "python/numbers.h"
#include "python/object.h"
#include "python/repr.h"
#include "target/memory.h"

enum { EXCEPTION_ARGUMENTS = 24, TRACEBACK_NEXT = 16, TRACEBACK_FRAME = 24, TRACEBACK_OFFSET = 32 };
enum { FRAME_OBJECT_FRAME = 24, OS_ERROR_FILE_AFTER_TRACEBACK = 48 };
enum {
    MAX_MESSAGE_LENGTH = 400,
    MAX_ARGUMENTS = 10,
    MAX_BASES = 32,
    MAX_TRACEBACK = 2048,
    MAX_CALLERS = 2048
};

static bool is_instance(const struct python *python, uint64_t object, const char *type_symbol)
{
    uint64_t wanted = python_word(python, python_symbol(python, type_symbol)),
             type = python_type_of(python, object);
    for (int depth = 0; type && type != wanted && depth < MAX_BASES; depth++)
        type = python_word(python, type + PY_TYPE_BASE);
    return type && type == wanted;
}

/* The contents of arrays, bytes and containers are the job's data, which is read only when it is asked for.
 */
static void append_argument(const struct python *python, uint64_t object, bool shows_text, GString *text)
{
    enum variable_kind kind;
    if (shows_text && python_is(python, object, PY_IS_STR))
        python_append_repr(python, object, text);
    else if (!python_append_scalar(python, object, text, &kind))
        g_string_append(text, "...");
}

static void append_tuple(const struct python *python, uint64_t tuple, bool shows_text, GString *text)
{
    uint64_t count = python_sequence_length(python, tuple);
    g_string_append_c(text, '(');
    for (uint64_t i = 0; i < MIN(count, MAX_ARGUMENTS); i++)
        append_argument(python, python_sequence_item(python, tuple, i), shows_text,
                        g_string_append(text, i ? ", " : ""));
    g_string_append(text, count > MAX_ARGUMENTS ? ", ...)" : count == 1 ? ",)" : ")");
}

static void append_repr(const struct python *python, uint64_t object, GString *text)
{
    (python_is(python, object, PY_IS_TUPLE) ? append_tuple : append_argument)(python, object, true, text);
}

static bool inherits_str(const struct python *python, uint64_t exception)
{
    uint64_t base = python_word(python, python_symbol(python, "PyExc_BaseException"));
    return python_word(python, python_type_of(python, exception) + PY_TYPE_STR) ==
           python_word(python, base + PY_TYPE_STR);
}

static void append_as_str(const struct python *python, uint64_t object, GString *text)
{
    uint64_t length;
    g_autofree char *start = python_str(python, object, MAX_MESSAGE_LENGTH, &length);
    if (start)
        g_string_append_printf(text, "%s%s", start, length > MAX_MESSAGE_LENGTH ? "..." : "");
    else
        append_repr(python, object, text);
}

static void append_os_error(const struct python *python, uint64_t exception, uint64_t arguments,
                            GString *text)
{
    g_string_append(text, "[Errno ");
    append_as_str(python, python_sequence_item(python, arguments, 0), text);
    g_string_append(text, "] ");
    append_as_str(python, python_sequence_item(python, arguments, 1), text);
    uint64_t file =
        python_word(python, exception + python->layout.exception_traceback + OS_ERROR_FILE_AFTER_TRACEBACK);
    if (file)
        append_repr(python, file, g_string_append(text, ": "));
}

/* This follows the built-in exceptions' __str__. A class's own cannot be run, so its arguments are shown.
 * Of several, the strings are left out, since the class may be meant to hide them. */
static const char *message_of(const struct python *python, uint64_t exception)
{
    uint64_t arguments = python_word(python, exception + EXCEPTION_ARGUMENTS);
    uint64_t count = python_sequence_length(python, arguments);
    g_autoptr(GString) text = g_string_new(NULL);
    if (count == 1 && is_instance(python, exception, "PyExc_KeyError"))
        append_repr(python, python_sequence_item(python, arguments, 0), text);
    else if (count == 1)
        append_as_str(python, python_sequence_item(python, arguments, 0), text);
    else if (count == 2 && is_instance(python, exception, "PyExc_OSError"))
        append_os_error(python, exception, arguments, text);
    else if (count > 0)
        append_tuple(python, arguments, inherits_str(python, exception), text);
    return text->len > 0 ? g_intern_string(text->str) : NULL;
}

static uint64_t frame_of(const struct python *python, uint64_t traceback)
{
    uint64_t object = python_word(python, traceback + TRACEBACK_FRAME);
    return python->layout.minor >= 11 ? python_word(python, object + FRAME_OBJECT_FRAME) : object;
}

/* Returns the line, or 0. From 3.11 it may not have been worked out yet. */
static int line_of(const struct python *python, uint64_t traceback, const struct python_code *code)
{
    int32_t line = python_int32(python, traceback + TRACEBACK_OFFSET + sizeof(int32_t));
    return line > 0 ? line
                    : python_code_line(python, code, python_int32(python, traceback + TRACEBACK_OFFSET));
}

/* Returns the locations, innermost first, or NULL. The traceback itself begins with the outermost. */
static GPtrArray *read_traceback(struct python *python, struct snapshot *snapshot, uint64_t traceback)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (; traceback; traceback = python_word(python, traceback + TRACEBACK_NEXT)) {
        uint64_t address = python_word(python, frame_of(python, traceback) + python->layout.frame.code);
        const struct python_code *code = python_code_read(python, python_untag(python, address));
        if (!code || frames->len == MAX_TRACEBACK || !python_is_builtin(python, traceback, "traceback"))
            return NULL;
        uint64_t site = python_site(python, snapshot, code, line_of(python, traceback, code));
        g_ptr_array_insert(frames, 0, (void *)snapshot_location(snapshot, site));
    }
    return frames->len > 0 ? g_steal_pointer(&frames) : NULL;
}

/* A traceback ends at the frame that handles it, so that frame's callers are added from the thread's stack.
 */
static const struct stack *stack_of(struct python *python, struct snapshot *snapshot, uint64_t exception,
                                    const struct python_stack *handler)
{
    uint64_t traceback = python_word(python, exception + python->layout.exception_traceback);
    g_autoptr(GPtrArray) frames = read_traceback(python, snapshot, traceback);
    if (!frames)
        return NULL;
    uint64_t outermost = frame_of(python, traceback);
    const GArray *running = handler && handler->frames->len <= MAX_CALLERS ? handler->frames : NULL;
    bool is_joined = false;
    FOR_EACH (const struct python_frame, frame, running) {
        if (is_joined)
            g_ptr_array_add(frames, (void *)snapshot_location(snapshot, frame->site));
        is_joined |= frame->address == outermost;
    }
    return snapshot_intern_stack(snapshot, (const struct location *const *)frames->pdata, frames->len,
                                 is_joined || !handler);
}

static bool read_exception(struct python *python, struct snapshot *snapshot, uint64_t exception,
                           const struct python_stack *handler, struct rank_error *ret)
{
    if (!python_is(python, exception, PY_IS_EXCEPTION))
        return false;
    memory_set_caching(process_memory(python->process), true);
    g_autofree char *name = python_type_name(python, python_type_of(python, exception));
    *ret = (struct rank_error){ .kind = RANK_ERROR_PYTHON,
                                .state = handler ? ERROR_HANDLING : ERROR_UNCAUGHT,
                                .tid = handler ? handler->tid : 0,
                                .name = g_intern_string(name),
                                .message = message_of(python, exception),
                                .stack = stack_of(python, snapshot, exception, handler) };
    memory_set_caching(process_memory(python->process), false);
    return true;
}

/* The exception is read after the thread was resumed, so it counts only if the thread still has it. */
bool python_handled_exception(const struct python_sample *sample, struct snapshot *snapshot, pid_t tid,
                              struct rank_error *ret)
{
    const struct python_stack *stack = python_sample_stack(sample, tid);
    return stack && read_exception(sample->python, snapshot, stack->handled, stack, ret) &&
           python_handled_read(sample->python, stack->state) == stack->handled;
}

/* The pointer to the main interpreter follows the head of the list. */
bool python_uncaught_exception(const struct python_sample *sample, struct snapshot *snapshot,
                               struct rank_error *ret)
{
    if (!sample || sample->python->unread_reason)
        return false;
    struct python *python = sample->python;
    memory_set_caching(process_memory(python->process), true);
    uint64_t interpreter =
        python_word(python, python->runtime + python->layout.runtime.interpreters + PY_WORD);
    uint64_t sys = python_word(python, interpreter + python->layout.interpreter.sys_dict);
    uint64_t exception = python_dict_find(python, sys, "last_value");
    memory_set_caching(process_memory(python->process), false);
    return read_exception(python, snapshot, exception, NULL, ret);
}
