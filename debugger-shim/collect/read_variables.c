#include "collect/read_variables.h"

#include "python/variables.h"
#include "target/memory.h"
#include "variables/read.h"

enum { INNER_PYTHON_FRAMES = 8, OUTER_PYTHON_FRAMES = 4 };

/* The recorder's clock is a coarse one. */
#define CLOCK_ERROR_NS (20 * MILLISECONDS)

struct user_python_frame {
    const struct python_stack *stack;
    const struct python_frame *frame;
};

/* The frames of the user's code in the threads that have been added. */
struct reader {
    const struct rank_reading *reading;
    struct user_frames *native;
    GArray *python; /* of struct user_python_frame */
};

/* Whether the thread has been in one MPI call from before its stack was copied until now. */
static bool is_still_in_call(const struct rank_reading *reading, pid_t tid)
{
    const struct record_thread *before = rank_thread_record(reading->rank, tid);
    if (!reading->reader || !before || !before->call ||
        before->entry_time + CLOCK_ERROR_NS > reading->began_ns)
        return false;
    struct rank_queues now = { 0 };
    queue_reader_read_record(reading->reader, false, &now);
    /* The ids of threads may have been translated, but their rows stay in place. */
    guint index =
        before - &g_array_index(reading->rank->queues.record[RECORD_THREADS], struct record_thread, 0);
    const struct recorder_table *rows = now.record[RECORD_THREADS];
    const struct record_thread *row =
        rows && index < rows->len ? &g_array_index(rows, struct record_thread, index) : NULL;
    bool is_same = row && row->call && row->serial == before->serial && row->entry_time == before->entry_time;
    rank_queues_clear(&now);
    return is_same;
}

/* During a call, the recorder keeps one of the program's registers on a stack of its own, which the copy
 * lacks. It stays there until the call returns, so it need not be read during the stop. */
static void add_register_from_recorder(const struct rank_reading *reading, pid_t tid,
                                       struct thread_copy *copy)
{
    GHashTable *words = g_steal_pointer(&copy->extra_words);
    unwind_complete_copy(reading->process, copy);
    if (process_core(reading->process) || is_still_in_call(reading, tid)) {
        g_clear_pointer(&words, g_hash_table_unref);
    } else {
        g_hash_table_unref(copy->extra_words);
        copy->extra_words = words;
    }
}

static bool has_compiled_user_line(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (!stack->frames[i]->is_python && location_is_user_line(stack->frames[i]))
            return true;
    return false;
}

static void add_thread(struct reader *reader, guint index)
{
    const struct rank_reading *reading = reader->reading;
    const struct thread *thread = &g_array_index(reading->rank->threads, struct thread, index);
    struct thread_copy *copy = g_array_index(reading->sample.threads, struct thread_sample, index).copy;
    if (has_compiled_user_line(thread->stack)) {
        if (stack_is_in_mpi(thread->stack) && process_has_recorder(reading->process))
            add_register_from_recorder(reading, thread->tid, copy);
        user_frames_add_thread(reader->native, thread, copy);
    }
    const struct python_stack *stack = python_sample_stack(reading->python, thread->tid);
    if (!stack)
        return;
    FOR_EACH (const struct python_frame, frame, stack->frames)
        if (location_is_user_line(snapshot_location(reader->native->snapshot, frame->site)))
            g_array_append_vals(reader->python, &(struct user_python_frame){ stack, frame }, 1);
}

enum thread_role { THREAD_IN_MPI, THREAD_MAIN, THREAD_OTHER };

static void add_threads(struct reader *reader, enum thread_role wanted)
{
    const GArray *threads = reader->reading->rank->threads;
    for (guint i = 0; i < threads->len; i++) {
        bool is_in_mpi = stack_is_in_mpi(g_array_index(threads, struct thread, i).stack);
        if (wanted == (is_in_mpi ? THREAD_IN_MPI : i == 0 ? THREAD_MAIN : THREAD_OTHER))
            add_thread(reader, i);
    }
}

/* A module's globals are read once: as the variables of its own frame, if that is running. */
static void read_python_scalars(const struct reader *reader, GArray *variables)
{
    struct python *python = reader->reading->python ? reader->reading->python->python : NULL;
    g_autoptr(GHashTable) modules = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH (const struct user_python_frame, user, reader->python)
        if (g_strcmp0(user->frame->code->function, "<module>") == 0)
            g_hash_table_add(modules, (void *)&user->frame->globals);
    guint count = reader->python->len;
    for (enum python_scope scope = PYTHON_LOCALS; scope <= PYTHON_GLOBALS; scope++) {
        for (guint i = 0; i < count; i++) {
            const struct user_python_frame *user =
                &g_array_index(reader->python, struct user_python_frame, i);
            if ((i < INNER_PYTHON_FRAMES || i + OUTER_PYTHON_FRAMES >= count) &&
                (scope == PYTHON_LOCALS || g_hash_table_add(modules, (void *)&user->frame->globals)))
                python_frame_scalars(python, user->stack, user->frame, scope, variables);
        }
    }
}

static bool find_in_python(const struct reader *reader, enum python_scope scope,
                           const struct variable_path *path, struct variable *ret)
{
    FOR_EACH (const struct user_python_frame, user, reader->python)
        if (python_frame_find(reader->reading->python->python, user->stack, user->frame, scope, path, ret))
            return true;
    return false;
}

/* Compiled code of the user's is called by Python more often than it calls Python, so it is looked at first.
 */
static struct variable read_named(const struct reader *reader, const char *name)
{
    SCOPED(variable_path) *path = variable_path_parse(name, NULL);
    struct variable variable = { 0 };
    if (!path || !(variables_read_visible(reader->native, path, &variable) ||
                   find_in_python(reader, PYTHON_LOCALS, path, &variable) ||
                   find_in_python(reader, PYTHON_GLOBALS, path, &variable) ||
                   variables_read_global(reader->native, path, &variable)))
        variable = (struct variable){ .kind = VARIABLE_NOT_FOUND };
    variable.name = g_intern_string(name);
    variable.is_requested = true;
    return variable;
}

void read_variables(const struct rank_reading *reading, struct snapshot *snapshot)
{
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    g_autoptr(GArray) python = g_array_new(FALSE, FALSE, sizeof(struct user_python_frame));
    SCOPED(user_frames) *native = user_frames_new(snapshot, reading->process);
    struct reader reader = { reading, native, python };
    add_threads(&reader, THREAD_IN_MPI);
    add_threads(&reader, THREAD_MAIN);
    /* Global variables lie side by side. Python's are read twice to detect a change, so they use no cache. */
    if (native->list->len > 0) {
        memory_set_caching(process_memory(reading->process), true);
        variables_read_scalars(native, variables);
        memory_set_caching(process_memory(reading->process), false);
    }
    read_python_scalars(&reader, variables);
    if (reading->variables && *reading->variables)
        add_threads(&reader, THREAD_OTHER);
    for (const char *const *name = reading->variables; name && *name; name++) {
        struct variable variable = read_named(&reader, *name);
        g_array_append_val(variables, variable);
    }
    reading->rank->variables = variables->len > 0 ? g_steal_pointer(&variables) : NULL;
}
