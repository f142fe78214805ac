#include "snapshot/stack.h"

#include "snapshot/call_kinds.h"
#include "snapshot/library.h"

#include <fnmatch.h>

static bool belongs_to_mpi(const struct location *location)
{
    return location->owner == OWNER_MPI || location->owner == OWNER_RECORDER;
}

static size_t skip_system(const struct stack *stack, size_t frame)
{
    while (frame < stack->depth && stack->frames[frame]->owner == OWNER_SYSTEM)
        frame++;
    return frame;
}

bool stack_is_in_mpi(const struct stack *stack)
{
    size_t frame = stack ? skip_system(stack, 0) : 0;
    return stack && frame < stack->depth && belongs_to_mpi(stack->frames[frame]);
}

bool stack_is_mpi_helper(const struct stack *stack)
{
    if (!stack_is_in_mpi(stack) || !stack->is_complete)
        return false;
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->owner == OWNER_PROGRAM || stack->frames[i]->owner == OWNER_RECORDER)
            return false;
    return stack_mpi_call(stack) == NULL;
}

/* Returns the C name for another spelling, such as mpi_recv_f08_ or MPI_Recv_f, if the call is in our table.
 */
static const char *c_name_of(const char *function)
{
    static const char *const suffixes[] = { "_", "_", "_f", "_f08", "_f08ts" };
    char name[64];
    if (g_ascii_strncasecmp(function, "mpi_", 4) != 0 ||
        g_strlcpy(name, function, sizeof name) >= sizeof name)
        return NULL;
    for (size_t i = 0; name[i]; i++)
        name[i] = i <= 4 ? g_ascii_toupper(name[i]) : g_ascii_tolower(name[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(name, suffixes[i]))
            name[strlen(name) - strlen(suffixes[i])] = '\0';
    return call_kind_of(name) != CALL_LOCAL ? g_intern_string(name) : NULL;
}

const char *mpi_public_name(const char *function)
{
    if (!function)
        return NULL;
    /* Open MPI's MPI_Finalize ends with a tail call, and so may an exit handler that calls it. */
    if (g_str_equal(function, "ompi_mpi_finalize"))
        return g_intern_static_string("MPI_Finalize");
    function += g_ascii_strncasecmp(function, "pmpi_", 5) == 0;
    bool is_c_name = g_str_has_prefix(function, "MPI_") && g_ascii_isupper(function[4]) &&
                     g_ascii_islower(function[5]) && !g_str_has_suffix(function, "_f") &&
                     !g_str_has_suffix(function, "_f08");
    return is_c_name ? g_intern_string(function) : c_name_of(function);
}

/* The prefix MPI_ does not count, since a profiler or a serial stub library defines it too. */
bool mpi_is_internal_name(const char *function)
{
    static const char *const prefixes[] = { "PMPI_", "MPIR_", "MPID", "ompi_", "opal_" };
    for (size_t i = 0; function && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

const char *stack_mpi_call_at(const struct stack *stack, size_t first, size_t *end_ret)
{
    const char *call = NULL;
    size_t end = first;
    for (size_t next; (next = skip_system(stack, end)) < stack->depth && belongs_to_mpi(stack->frames[next]);
         end = next + 1)
        call = mpi_public_name(stack->frames[next]->function) ?: call;
    *end_ret = end;
    return call;
}

const char *stack_mpi_call(const struct stack *stack)
{
    size_t end;
    return stack ? stack_mpi_call_at(stack, 0, &end) : NULL;
}

static const char *match_interpreter(const char *module)
{
    static const struct {
        const char *pattern, *language;
    } interpreters[] = {
        { "@(*/?(lib)python?([!a-zA-Z_]*([!/]))|*/mpi4py/*)", "Python" },
        { "@(*/?(lib)julia?([!a-zA-Z_]*([!/]))|*/julia/sys.so)", "Julia" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(interpreters); i++)
        if (fnmatch(interpreters[i].pattern, module, FNM_EXTMATCH) == 0)
            return interpreters[i].language;
    return NULL;
}

/* The result is cached, because matching is slow and every rank asks about the same few modules. */
const char *location_interpreter(const struct location *location)
{
    static _Thread_local GHashTable *by_module;
    by_module = by_module ?: g_hash_table_new(NULL, NULL);
    void *language = NULL;
    if (location->module && !g_hash_table_lookup_extended(by_module, location->module, NULL, &language)) {
        language = (void *)match_interpreter(location->module);
        g_hash_table_insert(by_module, (void *)location->module, language);
    }
    return language;
}

/* A frame may only name a function that was called, which is no place in the program. */
static bool is_place_in_program(const struct location *location)
{
    return location && location->owner == OWNER_PROGRAM &&
           (location->file || (!location->is_python && (location->module || !location->function)));
}

bool location_is_user_code(const struct location *location)
{
    if (!is_place_in_program(location) || location_interpreter(location) || location_library(location))
        return false;
    if (!location->file)
        return g_strcmp0(location->function, "_start") != 0;
    /* In a traceback, a library that Cython has compiled names files of its own source tree. */
    if (location->is_python && *location->file != '/' &&
        fnmatch("*.@(pyx|pxi|pxd)", location->file, FNM_EXTMATCH) == 0)
        return false;
    return !g_str_has_prefix(location->file, "/usr/include/") &&
           !g_str_has_prefix(location->file, "/usr/lib/");
}

bool location_is_user_line(const struct location *location)
{
    return location && location->file && location_is_user_code(location);
}

bool location_is_same_line(const struct location *a, const struct location *b)
{
    if (!a || !b || a->file != b->file)
        return a == b;
    return a->line || b->line ? a->line == b->line : a->module == b->module && a->offset == b->offset;
}

const struct location *stack_user_location(const struct stack *stack)
{
    const struct location *innermost = NULL, *outside_libraries = NULL, *python_line = NULL;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct location *frame = stack->frames[i];
        if (location_is_user_line(frame))
            return frame;
        if (!is_place_in_program(frame))
            continue;
        innermost = innermost ?: frame;
        python_line = python_line ?: frame->is_python ? frame : NULL;
        if (!outside_libraries && !location_library(frame))
            outside_libraries = frame;
    }
    return python_line ?: outside_libraries ?: innermost;
}

bool stack_has_callback(const struct stack *stack)
{
    bool in_program = false;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        if (in_program && belongs_to_mpi(stack->frames[i]))
            return true;
        in_program |= stack->frames[i]->owner == OWNER_PROGRAM;
    }
    return false;
}

bool stack_is_in_call(const struct stack *stack, const char *call)
{
    const char *innermost = stack_mpi_call(stack);
    return stack_is_in_mpi(stack) &&
           (!innermost || g_strcmp0(innermost, call) == 0 || !stack_has_callback(stack));
}
