#include "python/locks.h"

#include "common/foreach.h"
#include "python/native_stack.h"
#include "python/object.h"
#include "python/variables.h"

enum { MAX_TRIED_OBJECTS = 2048, RLOCK_OWNER = 24 };

struct search {
    const struct python *python;
    uint64_t futex;
    int tries_left;
};

/* These types are built at run time from 3.10 on. */
static bool has_type(const struct python *python, uint64_t object, const char *name)
{
    g_autofree char *actual = python_type_name(python, python_type_of(python, object));
    return g_strcmp0(actual, name) == 0;
}

/* An older lock points to its semaphore. A newer one is a single byte, and the waiter keeps that byte's
 * address just before a semaphore of its own. */
static bool is_awaited(struct search *search, uint64_t object)
{
    const struct python *python = search->python;
    uint64_t lock = object + PY_OBJECT_VALUE;
    if (search->tries_left-- <= 0 ||
        (python_word(python, lock) != search->futex && python_word(python, search->futex - PY_WORD) != lock))
        return false;
    return has_type(python, object, "_thread.lock") || has_type(python, object, "_thread.RLock");
}

/* An RLock's owner is a pthread_t, which points to a structure that begins with its own address. */
static struct python_lock describe(const struct python *python, uint64_t object, const char *name)
{
    uint64_t owner =
        has_type(python, object, "_thread.RLock") ? python_word(python, object + RLOCK_OWNER) : 0;
    bool is_thread = owner && python_word(python, owner) == owner;
    return (struct python_lock){ name, is_thread ? python_int32(python, owner + GLIBC_PTHREAD_TID) : 0 };
}

static struct python_lock find_attribute(struct search *search, const struct python_entry *variable)
{
    g_autoptr(GArray) attributes = python_instance_entries(search->python, variable->value);
    FOR_EACH (const struct python_entry, attribute, attributes) {
        if (!is_awaited(search, attribute->value))
            continue;
        g_autofree char *name = g_strjoin(".", python_name(search->python, variable->key) ?: "?",
                                          python_name(search->python, attribute->key), NULL);
        return describe(search->python, attribute->value, g_intern_string(name));
    }
    return (struct python_lock){ 0 };
}

struct python_lock python_lock_find(const struct python_sample *sample, pid_t tid, uint64_t futex)
{
    const struct python_stack *stack = python_sample_stack(sample, tid);
    struct python_lock found = { 0 };
    if (!stack)
        return found;
    struct search search = { sample->python, futex, MAX_TRIED_OBJECTS };
    const struct python_frame *frame = &g_array_index(stack->frames, struct python_frame, 0);
    g_autoptr(GArray) variables = python_frame_entries(search.python, frame, PYTHON_LOCALS),
                      globals = python_frame_entries(search.python, frame, PYTHON_GLOBALS);
    g_array_append_vals(variables, globals->data, globals->len);
    FOR_EACH (const struct python_entry, variable, variables)
        if (is_awaited(&search, variable->value))
            return describe(search.python, variable->value, python_name(search.python, variable->key));
    FOR_EACH (const struct python_entry, variable, variables)
        if (!found.name && search.tries_left > 0)
            found = find_attribute(&search, variable);
    return found;
}
