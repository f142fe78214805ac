/* Reads a wait for a lock or for other threads. The function that the program called tells the kind, and the
 * address of the futex leads to the lock's name and its holder. */
#include "collect/resources/readers.h"
#include "python/locks.h"
#include "snapshot/idle_threads.h"
#include "target/callee.h"
#include "target/demangle.h"
#include "target/symbols.h"
#include "target/unwind.h"

#include <fnmatch.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

/* The first line that matches any of the functions counts, so a runtime comes before the locks that it uses.
 */
static const struct entry_point {
    enum resource_kind kind;
    const char *pattern;
} entry_points[] = {
    { RESOURCE_MALLOC_LOCK, "?(__libc_)@(malloc|calloc|realloc|?(c)free|?(posix_)memalign|aligned_alloc)" },
    { RESOURCE_OPENMP_CRITICAL, "@(GOMP_critical*_start|__kmpc_critical*)" },
    { RESOURCE_OPENMP_LOCK, "@(omp|gomp|__kmpc|__kmp_api_omp)_set_?(nest_)lock*" },
    { RESOURCE_OPENMP_BARRIER, "@(GOMP_@(barrier|@(loop|sections)_end)?(_cancel)|GOMP_single_copy_*"
                               "|__kmpc_@(?(cancel_)barrier|?(end_)reduce|copyprivate))" },
    { RESOURCE_OPENMP_OTHER, "@(GOMP_@(ordered_start|doacross*wait|taskwait*|taskgroup_end)"
                             "|__kmpc_@(ordered|omp_taskwait|end_taskgroup))" },
    { RESOURCE_FORTRAN_UNIT, "_gfortran_@(st_*|flush_*)" },
    { RESOURCE_MUTEX, "@(*(_)pthread_mutex_?(timed|clock)lock|mtx_?(timed)lock)" },
    { RESOURCE_RWLOCK, "*(_)pthread_rwlock_?(timed|clock)@(rd|wr)lock" },
    { RESOURCE_SPIN_LOCK, "pthread_spin_lock" },
    { RESOURCE_THREAD, "@(pthread_?(timed|clock)join*|thrd_join|std::thread::join*)" },
    { RESOURCE_THREAD_BARRIER, "pthread_barrier_wait" },
    { RESOURCE_SEMAPHORE, "sem_?(timed|clock)wait" },
    { RESOURCE_OPENMP_REGION_END, "@(GOMP_parallel*|__kmpc_fork_call)" },
    { RESOURCE_CONDITION, "@(pthread_cond_*wait|cnd_*wait|std::__atomic_futex_unsigned_base::*)" },
};

/* The frames of the system's libraries in which a thread is. */
struct runtime_call {
    const struct stack *stack;
    size_t depth;
    const char *callee; /* what the next frame called, which a tail call may have removed; may be NULL */
};

static struct runtime_call runtime_call_of(const struct outside_thread *outside)
{
    const struct stack *stack = outside->thread->stack;
    struct runtime_call call = { stack, stack_runtime_depth(stack), NULL };
    g_autoptr(GArray) frames = unwind_thread(outside->process, outside->sample->copy, &(bool){ false });
    /* No frame of a runtime has inlined calls, so the two stacks agree that far. */
    if (call.depth > 0 && call.depth < frames->len)
        call.callee = callee_of(g_array_index(frames, struct unwound_frame, call.depth).code).name;
    return call;
}

static bool matches(const char *pattern, const char *name)
{
    g_autofree char *unversioned = name ? g_strndup(name, strcspn(name, "@")) : NULL;
    return name && fnmatch(pattern, unversioned, FNM_EXTMATCH) == 0;
}

static const struct entry_point *find_entry_point(const struct runtime_call *call)
{
    for (const struct entry_point *entry = entry_points; entry < entry_points + G_N_ELEMENTS(entry_points);
         entry++)
        for (size_t i = 0; i <= call->depth; i++)
            if (matches(entry->pattern, i < call->depth ? call->stack->frames[i]->function : call->callee))
                return entry;
    return NULL;
}

/* Returns NULL for memory that is not in a variable of the program's, such as the heap. */
static const char *variable_at(struct process *process, uint64_t address)
{
    size_t count;
    const struct module *modules = process_modules(process, &count), *nearest = NULL;
    for (size_t i = 0; i < count; i++)
        if (modules[i].start <= address && (!nearest || modules[i].start > nearest->start))
            nearest = &modules[i];
    if (!nearest || binary_owner(nearest->binary) != OWNER_PROGRAM)
        return NULL;
    uint64_t offset;
    const char *symbol = symbols_variable_at(nearest->binary, address - nearest->bias, &offset);
    if (!symbol)
        return NULL;
    static const char critical[] = ".gomp_critical_user_";
    const char *name = g_str_has_prefix(symbol, critical) ? symbol + strlen(critical) : demangle(symbol);
    /* The compiler appends a number to the name of a function's static variable. */
    g_autofree char *plain = g_strndup(name, strcspn(name, ".")),
                    *part = g_strdup_printf("%s+%" G_GUINT64_FORMAT, plain, offset);
    return *plain ? g_intern_string(offset ? part : plain) : NULL;
}

static const struct thread *find_own_thread(const struct outside_thread *outside, pid_t own_tid)
{
    FOR_EACH (const struct thread, thread, outside->rank->threads)
        if (own_tid == (outside->has_own_pids ? procfs_status(thread->tid).own_tid : thread->tid))
            return thread;
    return NULL;
}

/* A lock in shared memory may be held by a thread of another process. */
static void set_owner(const struct outside_thread *outside, pid_t owner, struct resource *ret)
{
    const struct thread *thread = owner > 0 ? find_own_thread(outside, owner) : NULL;
    if (thread) {
        ret->holder_pid = outside->rank->id.pid;
        ret->holder_tid = thread->tid;
    }
    if (thread || owner <= 0 || outside->has_own_pids || process_core(outside->process) ||
        !resource_has(ret, IS_LOCK))
        return;
    ret->holder_has_ended = procfs_has_ended(owner);
    if (!ret->holder_has_ended && !(outside->call.arguments[1] & FUTEX_PRIVATE_FLAG)) {
        children_set_holder(outside, procfs_status(owner).pid, ret);
        ret->holder_tid = owner;
    }
}

/* The layout of glibc's locks is part of its ABI, since programs initialize them statically. */
static void read_futex(const struct outside_thread *outside, struct resource *ret)
{
    uint64_t address = outside->call.arguments[0];
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    if (ret->kind == RESOURCE_RWLOCK) {
        /* Both of its futexes lie in one aligned word. */
        address =
            address / sizeof address * sizeof address - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
        if (process_read(outside->process, address, &rwlock, sizeof rwlock))
            set_owner(outside, rwlock.__data.__cur_writer, ret);
    } else if (ret->kind == RESOURCE_MUTEX || ret->kind == RESOURCE_FORTRAN_UNIT) {
        if (process_read(outside->process, address, &mutex, sizeof mutex) && mutex.__data.__lock)
            set_owner(outside, mutex.__data.__owner, ret);
    } else if (ret->kind == RESOURCE_THREAD) {
        set_owner(outside, (pid_t)outside->call.arguments[2], ret);
    }
    if (resource_has(ret, IS_LOCK) && ret->kind != RESOURCE_FORTRAN_UNIT && ret->kind != RESOURCE_MALLOC_LOCK)
        ret->name = variable_at(outside->process, address);
}

/* Python builds its locks on semaphores, and its events, queues and joins on its locks. It uses a condition
 * variable only for the global interpreter lock, which changes hands all the time. */
static bool read_python_wait(const struct outside_thread *outside, struct resource *ret)
{
    const struct stack *stack = outside->thread->stack;
    const struct location *frame = NULL;
    for (size_t i = 0; !frame && i < stack->depth; i++)
        if (stack->frames[i]->is_python &&
            (stack->frames[i]->file || matches("get", stack->frames[i]->function)))
            frame = stack->frames[i];
    if (ret->kind != RESOURCE_SEMAPHORE)
        return ret->kind != RESOURCE_CONDITION;
    bool is_library = frame && !location_is_user_code(frame);
    ret->kind = !is_library                                                           ? RESOURCE_PYTHON_LOCK
                : matches("@(join|_wait_for_tstate_lock|_shutdown)", frame->function) ? RESOURCE_THREAD
                : matches("@(wait|get)", frame->function)                             ? RESOURCE_CONDITION
                                                                                      : RESOURCE_PYTHON_LOCK;
    if (ret->kind == RESOURCE_PYTHON_LOCK) {
        struct python_lock lock =
            python_lock_find(outside->python, outside->thread->tid, outside->call.arguments[0]);
        ret->name = lock.name;
        set_owner(outside, lock.owner, ret);
    }
    return true;
}

/* A runtime that is linked statically is part of the program, so only its functions' names show it. */
static bool is_in_static_fortran_io(const struct runtime_call *call)
{
    enum { MAX_FRAMES = 6 };
    for (size_t i = call->depth; i < MIN(call->stack->depth, call->depth + MAX_FRAMES); i++)
        if (matches("@(get_gfc_unit|_gfortran?(i)_*)", call->stack->frames[i]->function))
            return true;
    return false;
}

/* The C library's own locks are plain futexes, whose value is 2 while a thread waits. */
static bool is_libc_lock(const struct outside_thread *outside)
{
    return outside->call.call == SYS_futex && (int)outside->call.arguments[1] == FUTEX_WAIT_PRIVATE &&
           (int)outside->call.arguments[2] == 2 &&
           matches("*/lib@(c|pthread)[.-]*", outside->thread->stack->frames[0]->module);
}

bool thread_waits_read(const struct outside_thread *outside, struct resource *ret)
{
    const struct stack *stack = outside->thread->stack;
    bool sleeps = outside->call.call == SYS_futex, is_openmp = stack_is_in_openmp(stack);
    if (stack->depth == 0 ||
        !(sleeps || is_openmp || matches("pthread_spin_lock", stack->frames[0]->function)))
        return false;
    struct runtime_call call = runtime_call_of(outside);
    const struct entry_point *entry = find_entry_point(&call);
    ret->is_timed = sleeps && outside->call.arguments[3] != 0;
    if (!entry && !is_openmp) {
        ret->kind = RESOURCE_LIBC_LOCK;
        ret->name = call.callee;
        return is_libc_lock(outside);
    }
    ret->kind = entry ? entry->kind : RESOURCE_OPENMP_OTHER;
    if (ret->kind == RESOURCE_MUTEX && is_in_static_fortran_io(&call))
        ret->kind = RESOURCE_FORTRAN_UNIT;
    if (call.depth < stack->depth && !stack->frames[call.depth]->is_python &&
        g_strcmp0(location_interpreter(stack->frames[call.depth]), "Python") == 0 &&
        ret->kind != RESOURCE_MUTEX)
        return read_python_wait(outside, ret);
    if (sleeps)
        read_futex(outside, ret);
    /* A thread that runs may be in any short call of the runtime, such as one that hands out work. */
    return sleeps || (entry && (resource_has(ret, IS_OPENMP) || ret->kind == RESOURCE_SPIN_LOCK));
}
