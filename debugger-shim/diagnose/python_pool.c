#include "diagnose/python_pool.h"

#include <string.h>

/* A task that is a compiled function has no Python frame, so the pool's function that calls it is left out.
 */
bool python_pool_is_polling(const struct thread *thread)
{
    static const char *const loop[] = { "client_exec", "server_exec", "recv",  "send",    "probe",
                                        "iprobe",      "sleep",       "reset", "wrapper", NULL };
    for (size_t i = 0; thread->stack && i < thread->stack->depth; i++) {
        const struct location *frame = thread->stack->frames[i];
        if (frame->is_python && frame->file)
            return strstr(frame->file, "/mpi4py/futures/") && g_strv_contains(loop, frame->function ?: "");
    }
    return false;
}

static bool runs_user_code(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++) {
        if (location_is_user_line(stack->frames[i]))
            return true;
        if (strstr(stack->frames[i]->file ?: "", "/futures/"))
            return false;
    }
    return false;
}

bool python_pool_rank_is_busy(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (runs_user_code(thread->stack))
            return true;
    return false;
}
