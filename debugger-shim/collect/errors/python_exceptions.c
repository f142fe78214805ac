#include "collect/errors/python_exceptions.h"

#include "collect/errors/python_source.h"
#include "python/exceptions.h"

static bool is_python_code(const struct location *frame)
{
    return frame->is_python && frame->file;
}

static bool begins_in_main_program(const struct stack *stack)
{
    for (size_t i = stack ? stack->depth : 0; i > 0; i--)
        if (is_python_code(stack->frames[i - 1]))
            return g_strcmp0(stack->frames[i - 1]->function, "<module>") == 0 ||
                   g_strcmp0(stack->frames[i - 1]->function, "_run_module_as_main") == 0;
    return false;
}

/* Test runners and consoles also set sys.last_value, and go on. */
void python_exceptions_read_uncaught(const struct rank_reading *reading, struct snapshot *snapshot)
{
    struct rank *rank = reading->rank;
    const struct stack *main = g_array_index(rank->threads, struct thread, 0).stack;
    struct rank_error error;
    if (!main || !main->is_complete || begins_in_main_program(main) ||
        !python_uncaught_exception(reading->python, snapshot, &error) || !begins_in_main_program(error.stack))
        return;
    FOR_EACH (struct rank_error, recorded, rank->errors) {
        if (recorded->kind == RANK_ERROR_PYTHON) {
            recorded->message = recorded->message ?: error.message;
            recorded->operations_since = 0;
            return;
        }
    }
    rank_errors_append(&rank->errors, &error);
}

static bool has_function_of(const struct stack *stack, const struct location *frame)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function == frame->function && stack->frames[i]->file == frame->file)
            return true;
    return false;
}

/* The interpreter does not tell `finally` and `with` from `except`, but the handler's frame does. That is the
 * innermost one that the exception has passed through. */
static bool is_unwinding(const struct stack *running, const struct stack *raised)
{
    enum { MAX_FRAMES = 256 };
    for (size_t i = 0; i < MIN(running->depth, MAX_FRAMES); i++) {
        const struct location *frame = running->frames[i];
        if (frame->is_python && frame->function && g_str_has_suffix(frame->function, "__exit__"))
            return true;
        if (is_python_code(frame) && has_function_of(raised, frame)) {
            g_auto(GStrv) lines =
                frame->module_mtime_ns ? python_source_read(frame->file, frame->line) : NULL;
            return lines && python_source_is_cleanup(lines, frame->line);
        }
    }
    return false;
}

/* mpi4py's exception holds only the error code, but the recorder has seen the call fail. */
static void name_mpi_error(const struct rank *rank, struct rank_error *error)
{
    if (!error->name || !g_str_has_suffix(error->name, "Exception") || !error->message ||
        error->message[strspn(error->message, G_CSET_DIGITS)] || !error->stack ||
        !strstr(error->stack->frames[0]->file, "mpi4py/"))
        return;
    FOR_EACH (const struct rank_error, failure, rank->errors) {
        if (failure->kind == RANK_ERROR_MPI && failure->message) {
            g_autofree char *text = g_strconcat(failure->name, ": ", failure->message, NULL);
            error->message = g_intern_string(text);
        }
    }
}

/* GeneratorExit is how a generator is closed, and no error. */
void python_exceptions_read_handled(const struct rank_reading *reading, const struct thread *thread,
                                    struct snapshot *snapshot)
{
    struct rank_error error;
    if (!python_handled_exception(reading->python, snapshot, thread->tid, &error) ||
        g_strcmp0(error.name, "GeneratorExit") == 0)
        return;
    name_mpi_error(reading->rank, &error);
    if (is_unwinding(thread->stack, error.stack))
        error.state = ERROR_UNWINDING;
    rank_errors_append(&reading->rank->errors, &error);
}
