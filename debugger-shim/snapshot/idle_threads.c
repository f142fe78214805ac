#include "snapshot/idle_threads.h"

#include <fnmatch.h>

static bool has_prefix(const char *name, const char *const *prefixes)
{
    for (; name && *prefixes; prefixes++)
        if (g_str_has_prefix(name, *prefixes))
            return true;
    return false;
}

static const char *file_name(const char *path)
{
    return path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool is_openmp(const struct location *frame)
{
    static const char *const modules[] = { "libgomp.",  "libgomp-",  "libomp.", "libomp-",
                                           "libiomp5.", "libiomp5-", NULL },
                             *const functions[] = { "GOMP_", "gomp_", "__kmp", NULL };
    return has_prefix(file_name(frame->module), modules) || has_prefix(frame->function, functions);
}

size_t stack_runtime_depth(const struct stack *stack)
{
    size_t depth = 0;
    while (depth < stack->depth &&
           (stack->frames[depth]->owner == OWNER_SYSTEM || is_openmp(stack->frames[depth])))
        depth++;
    return depth;
}

/* A thread that spins also yields, and reads the clock. Any other library may have been reached by a tail
 * call from the body of a parallel region. */
bool stack_is_in_openmp(const struct stack *stack)
{
    static const char *const below[] = { "libc.", "libc-", "libpthread", "[vdso]", NULL };
    size_t frame = 0;
    while (frame < stack->depth && has_prefix(file_name(stack->frames[frame]->module), below))
        frame++;
    if (frame == stack->depth || !is_openmp(stack->frames[frame]))
        return false;
    const char *called = frame > 0 ? stack->frames[frame - 1]->function : NULL;
    return !called || fnmatch("*@(yield|pthread_|syscall|time)*", called, FNM_EXTMATCH) == 0;
}

bool stack_has_openmp(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (is_openmp(stack->frames[i]))
            return true;
    return false;
}

/* A worker that runs a task has the task's frames inside these. One whose task is compiled does not sleep on
 * a futex, or in the pool's own poll. */
static bool is_idle_python_worker(const struct thread *thread)
{
    const struct location *innermost = NULL;
    bool is_in_pool = false;
    for (size_t i = 0; i < thread->stack->depth; i++) {
        const struct location *frame = thread->stack->frames[i];
        if (!frame->is_python || !frame->file)
            continue;
        if (location_is_user_code(frame))
            return false;
        innermost = innermost ?: frame;
        is_in_pool |=
            fnmatch(
                "*/@(concurrent/futures/@(thread|process)|multiprocessing/@(pool|queues)|tqdm/_monitor).py",
                frame->file, FNM_EXTMATCH) == 0;
        /* This is where the pool calls a task. */
        if (g_str_has_suffix(frame->file, "/futures/thread.py") && g_strcmp0(frame->function, "run") == 0)
            return false;
    }
    return is_in_pool && thread->state != 'R' &&
           (thread->is_idle ||
            fnmatch("@(select|wait|_recv|_worker)", innermost->function ?: "", FNM_EXTMATCH) == 0);
}

static bool is_idle_library_worker(const struct thread *thread)
{
    static const char *const pools[] = { "libopenblas", "libscipy_openblas", "libblis",  "libmkl_",
                                         "libtbb",      "libblas.",          "libfftw3", NULL };
    const struct stack *stack = thread->stack;
    size_t depth = stack_runtime_depth(stack);
    if (depth == stack->depth)
        return stack_is_in_openmp(stack);
    for (size_t i = depth; i < stack->depth; i++)
        if (stack->frames[i]->owner != OWNER_SYSTEM &&
            !has_prefix(file_name(stack->frames[i]->module), pools) &&
            g_strcmp0(stack->frames[i]->function, "blas_thread_server") != 0)
            return false;
    return depth > 0 && (thread->state != 'R' || strstr(stack->frames[0]->function ?: "", "yield"));
}

bool thread_is_idle_worker(const struct rank *rank, const struct thread *thread)
{
    if (!thread->stack || !thread->stack->is_complete || stack_is_in_mpi(thread->stack))
        return stack_is_mpi_helper(thread->stack);
    return thread->tid != rank->id.pid && (is_idle_library_worker(thread) || is_idle_python_worker(thread));
}

bool thread_runs_program(const struct rank *rank, const struct thread *thread)
{
    for (size_t i = 0; thread->stack && i < thread->stack->depth; i++) {
        const struct location *frame = thread->stack->frames[i];
        if (location_is_user_line(frame) ||
            (location_is_user_code(frame) && frame->module && !strstr(frame->module, ".so")))
            return true;
    }
    return thread->tid == rank->id.pid;
}
