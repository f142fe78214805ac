#include "collect/read_variables.h"

#include "python/variables.h"
#include "target/memory.h"
#include "variables/read.h"

enum { INNER_PYTHON_FRAMES = 8, OUTER_PYTHON_FRAMES = 4 };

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

static void add_thread(struct reader *reader, guint index)
{
    const struct rank_reading *reading = reader->reading;
    const struct thread *thread = &g_array_index(reading->rank->threads, struct thread, index);
    user_frames_add_thread(reader->native, thread,
                           g_array_index(reading->sample.threads, struct thread_sample, index).copy);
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

static void read_python_scalars(const struct reader *reader, GArray *variables)
{
    guint count = reader->python->len;
    for (guint i = 0; i < count; i++) {
        const struct user_python_frame *user = &g_array_index(reader->python, struct user_python_frame, i);
        if (i < INNER_PYTHON_FRAMES || i + OUTER_PYTHON_FRAMES >= count)
            python_frame_scalars(reader->reading->python->python, user->stack, user->frame, variables);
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
                   variables_read_global(reader->reading->process, path, &variable)))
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
