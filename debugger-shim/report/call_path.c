#include "report/call_path.h"

#include "common/hash3.h"
#include "report/source_files.h"

#include <string.h>

struct call_paths {
    GHashTable *distinct;
    GHashTable *by_stack; /* and by location */
};

static bool is_same_frame(const struct location *a, const struct location *b)
{
    return a->function == b->function && location_is_same_line(a, b);
}

size_t call_path_common_depth(const struct call_path *a, const struct call_path *b)
{
    size_t common = 0;
    while (common < MIN(a->depth, b->depth) &&
           is_same_frame(a->frames[a->depth - 1 - common], b->frames[b->depth - 1 - common]))
        common++;
    return common;
}

static guint hash_path(const void *data)
{
    const struct call_path *path = data;
    uint64_t hash = 0;
    for (size_t i = 0; i < path->depth; i++)
        hash = record_hash(
            hash ^ (path->frames[i]->line ? (uint64_t)path->frames[i]->line : path->frames[i]->offset));
    return (guint)hash;
}

static gboolean paths_equal(const void *left, const void *right)
{
    const struct call_path *a = left, *b = right;
    return a->depth == b->depth && call_path_common_depth(a, b) == a->depth;
}

struct call_paths *call_paths_new(void)
{
    struct call_paths *paths = g_new(struct call_paths, 1);
    *paths =
        (struct call_paths){ g_hash_table_new_full(hash_path, paths_equal, g_free, NULL), hash3_new(NULL) };
    return paths;
}

void call_paths_free(struct call_paths *paths)
{
    g_hash_table_unref(paths->distinct);
    g_hash_table_unref(paths->by_stack);
    g_free(paths);
}

/* A thread that polls may be at another line of the function that polled. */
static size_t find_caller(const struct stack *stack, const struct location *location)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct location *frame = stack->frames[i];
        if (is_same_frame(frame, location) ||
            (frame->function && frame->function == location->function && frame->file == location->file &&
             frame->module == location->module))
            return i + 1;
    }
    return stack->depth;
}

/* gfortran calls the main program from a main() of its own, whose line has nothing to do with the call. */
static bool is_users_line(const struct location *frame)
{
    return location_is_user_code(frame) &&
           !(g_strcmp0(frame->function, "main") == 0 && frame->file && source_is_fortran(frame->file));
}

static struct call_path *path_new(const struct stack *stack, const struct location *location)
{
    size_t depth = stack ? stack->depth : 0;
    struct call_path *path = g_malloc(sizeof *path + (depth + 1) * sizeof *path->frames);
    path->depth = 1;
    path->frames[0] = location;
    for (size_t i = stack ? find_caller(stack, location) : 0; i < depth; i++) {
        const struct location *frame = stack->frames[i];
        if (is_users_line(frame))
            path->frames[path->depth++] = frame;
    }
    return path;
}

const struct call_path *call_paths_get(struct call_paths *paths, const struct stack *stack,
                                       const struct location *location)
{
    if (!is_users_line(location))
        return NULL;
    struct call_path *path = hash3_get(paths->by_stack, (uintptr_t)stack, (intptr_t)location, 0);
    if (path)
        return path;
    struct call_path *found = path_new(stack, location);
    path = g_hash_table_lookup(paths->distinct, found);
    if (path)
        g_free(found);
    else
        g_hash_table_add(paths->distinct, path = found);
    hash3_set(paths->by_stack, (uintptr_t)stack, (intptr_t)location, 0, path);
    return path;
}
