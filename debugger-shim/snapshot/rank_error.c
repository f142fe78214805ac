#include "snapshot/rank_error.h"

#include <signal.h>

void rank_errors_append(GArray **errors, const struct rank_error *error)
{
    *errors = g_array_append_vals(*errors ?: g_array_new(FALSE, TRUE, sizeof *error), error, 1);
}

const char *signal_name(int number)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[] = {
        NAME(SIGHUP),  NAME(SIGINT),    NAME(SIGQUIT), NAME(SIGILL),   NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),    NAME(SIGUSR1), NAME(SIGSEGV),  NAME(SIGUSR2), NAME(SIGPIPE),
        NAME(SIGALRM), NAME(SIGTERM),   NAME(SIGCHLD), NAME(SIGCONT),  NAME(SIGTSTP), NAME(SIGTTIN),
        NAME(SIGTTOU), NAME(SIGURG),    NAME(SIGXCPU), NAME(SIGXFSZ),  NAME(SIGPROF), NAME(SIGIO),
        NAME(SIGPWR),  NAME(SIGVTALRM), NAME(SIGSYS),  NAME(SIGWINCH), NAME(SIGKILL),
    };
#undef NAME
    g_autofree char *numbered = g_strdup_printf("signal %d", number);
    return g_intern_string((size_t)number < G_N_ELEMENTS(names) && names[number] ? names[number] : numbered);
}

bool rank_error_is_crash(const struct rank_error *error)
{
    static const char *const crashes[] = { "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS" };
    for (size_t i = 0; error->kind == RANK_ERROR_SIGNAL && error->name && i < G_N_ELEMENTS(crashes); i++)
        if (g_str_has_prefix(error->name, crashes[i]))
            return true;
    return false;
}

bool rank_error_ended_thread(const struct rank_error *error)
{
    const struct stack *stack = error->stack;
    return error->kind == RANK_ERROR_PYTHON && error->state == ERROR_UNCAUGHT && stack && stack->depth > 0 &&
           g_strcmp0(stack->frames[stack->depth - 1]->function, PYTHON_THREAD_ENTRY) == 0;
}

/* The interrupted frames are the outer part of the thread's stack. */
bool rank_error_handler_calls_mpi(const struct rank_error *error, const struct stack *running)
{
    size_t interrupted = error->stack ? error->stack->depth : 0;
    for (size_t i = 0; running && i + interrupted < running->depth; i++)
        if (mpi_public_name(running->frames[i]->function))
            return true;
    return false;
}

static bool has_function(const struct stack *stack, const char *prefix)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && g_str_has_prefix(stack->frames[i]->function, prefix))
            return true;
    return false;
}

static bool has_python_code(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->is_python && stack->frames[i]->file)
            return true;
    return has_function(stack, "_PyEval_EvalFrame");
}

bool stack_python_called_exit(const struct stack *stack)
{
    return has_function(stack, "Py_Exit");
}

/* A stripped interpreter may show nothing between Py_RunMain and a function that it calls at exit. */
bool stack_python_has_exited(const struct stack *stack)
{
    return has_function(stack, "Py_Finalize") || has_function(stack, "_Py_Finalize") ||
           stack_python_called_exit(stack) ||
           (has_function(stack, "Py_RunMain") && stack_is_in_mpi(stack) && !has_python_code(stack));
}
