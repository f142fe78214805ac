#include "collect/paths/path_stacks.h"

#include "python/locations.h"
#include "python/native_stack.h"

enum { MAX_PATH_NODES = 1 + PATH_MAX_NATIVE_FRAMES + PATH_MAX_PYTHON_FRAMES };

struct path_stacks {
    const struct path_source *source;
    struct symbolizer *symbolizer;
    struct snapshot *snapshot;
    GHashTable *known; /* from the bytes of a path's struct path_step to its stack */
    struct recorded_paths paths;
    struct path_node *nodes;
    char *texts;
    struct resolved_path {
        bool is_done;
        const struct stack *stack;
    } * resolved;
};

/* A node, in terms that are the same on every rank. */
struct path_step {
    struct code_address code;
    uint64_t site; /* of the MPI call, or of a Python frame */
    int32_t kind;
    int32_t is_entry;
};

GHashTable *path_stacks_known_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

struct path_stacks *path_stacks_new(const struct path_source *source, const struct recorded_paths *paths,
                                    struct symbolizer *symbolizer, struct snapshot *snapshot,
                                    GHashTable *known)
{
    if (paths->node_count > PATH_MAX_NODES || paths->text_bytes > PATH_TEXT_BYTES)
        return NULL;
    struct path_stacks *stacks = g_new(struct path_stacks, 1);
    *stacks = (struct path_stacks){ source,
                                    symbolizer,
                                    snapshot,
                                    known,
                                    *paths,
                                    g_new(struct path_node, paths->node_count + 1),
                                    g_malloc0(paths->text_bytes + 1),
                                    g_new0(struct resolved_path, paths->node_count) };
    if (path_source_read(source, paths->nodes, stacks->nodes, paths->node_count * sizeof *stacks->nodes) &&
        path_source_read(source, paths->texts, stacks->texts, paths->text_bytes))
        return stacks;
    path_stacks_free(stacks);
    return NULL;
}

void path_stacks_free(struct path_stacks *stacks)
{
    g_free(stacks->nodes);
    g_free(stacks->texts);
    g_free(stacks->resolved);
    g_free(stacks);
}

static const char *text_at(const struct path_stacks *stacks, uint32_t offset)
{
    g_autofree char *text = offset > 0 && offset < stacks->paths.text_bytes
                                ? g_utf8_make_valid(stacks->texts + offset, -1)
                                : NULL;
    return g_intern_string(text);
}

static uint64_t site_of_call(const struct path_stacks *stacks, const struct path_node *node)
{
    struct location call = { .function = mpi_public_name(text_at(stacks, node->offset)), .owner = OWNER_MPI };
    return call.function ? snapshot_intern_location(stacks->snapshot, call) : 0;
}

static uint64_t site_of_python_frame(const struct path_stacks *stacks, union path_python_key where)
{
    struct python *python = stacks->source->python;
    struct python_code code = { .file = text_at(stacks, where.file),
                                .function = text_at(stacks, where.function) };
    return python && code.file && code.function ? python_site(python, stacks->snapshot, &code, where.line)
                                                : 0;
}

/* Fails for a frame in a library that is no longer loaded. */
static bool resolve_node(const struct path_stacks *stacks, const struct path_node *node,
                         struct path_step *ret)
{
    const struct path_source *source = stacks->source;
    union path_python_key where = { .key = node->key };
    *ret = (struct path_step){ .kind = node->kind };
    if (node->kind == PATH_CALL) {
        ret->site = site_of_call(stacks, node);
    } else if (node->kind == PATH_PYTHON_FRAME) {
        ret->site = site_of_python_frame(stacks, where);
        ret->is_entry = where.is_entry;
    } else if (node->kind < PATH_NOT_A_FRAME) {
        ret->code = process_call_site(source->process,
                                      source->locate ? source->locate(source, node->key) : node->key);
    }
    return (node->kind == PATH_CALL) == (node->parent == 0) &&
           (ret->site || ret->code.binary || node->kind == PATH_NOT_A_FRAME);
}

/* Returns struct path_step from the MPI call outwards, or NULL. */
static GArray *resolve_steps(const struct path_stacks *stacks, uint16_t id)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct path_step));
    for (; id; id = stacks->nodes[id].parent) {
        struct path_step step;
        if (stacks->nodes[id].parent >= id || steps->len == MAX_PATH_NODES ||
            !resolve_node(stacks, &stacks->nodes[id], &step))
            return NULL;
        g_array_prepend_val(steps, step);
    }
    return g_steal_pointer(&steps);
}

static struct unwound_frame unwound_frame_at(const struct process *process, struct code_address code)
{
    size_t count;
    const struct module *module = process_modules(process, &count);
    while (module->binary != code.binary)
        module++;
    struct unwound_frame frame = { .code = code, .bias = module->bias };
    registers_set(&frame.registers, REGISTER_PC, module->bias + code.offset + 1);
    return frame;
}

/* Gives each Python frame the native one that evaluates it. Returns the index of the first native frame whose
 * Python frames are missing, or else the number of native frames. */
static size_t place_python_frames(const struct python *python, const struct native_stack *native,
                                  const GArray *steps, GArray *frames)
{
    static const struct python_code unread_code;
    g_autoptr(GArray) evaluations = native_stack_find_evaluations(python, native);
    guint next = 0;
    g_array_append_val(evaluations, (size_t){ native->frames->len });
    FOR_EACH (const struct path_step, step, steps) {
        if (step->kind != PATH_PYTHON_FRAME)
            continue;
        struct python_frame frame = { .code = &unread_code,
                                      .native = g_array_index(evaluations, size_t, next),
                                      .site = step->site };
        g_array_append_val(frames, frame);
        next += step->is_entry && next + 1 < evaluations->len;
    }
    return g_array_index(evaluations, size_t, next);
}

/* MPI's own frames at the top are those of its bindings, for which the call stands. */
static const struct stack *intern_path(const struct path_stacks *stacks, GPtrArray *frames,
                                       const char *interpreter, bool is_complete)
{
    guint kept = 1;
    for (guint i = 1; i < frames->len; i++) {
        struct location frame = *(const struct location *)frames->pdata[i];
        if ((interpreter && frame.module == interpreter) || (kept == 1 && frame.owner == OWNER_MPI))
            continue;
        frame.offset = frame.file && frame.line ? 0 : frame.offset;
        frames->pdata[kept++] =
            (void *)snapshot_location(stacks->snapshot, snapshot_intern_location(stacks->snapshot, frame));
    }
    return snapshot_intern_stack(stacks->snapshot, (const struct location *const *)frames->pdata, kept,
                                 is_complete);
}

static const struct stack *symbolize_steps(const struct path_stacks *stacks, const GArray *steps)
{
    struct python *python = stacks->source->python;
    g_autoptr(GArray) unwound = g_array_new(FALSE, FALSE, sizeof(struct unwound_frame));
    struct native_stack native = { .frames = unwound };
    FOR_EACH (const struct path_step, step, steps) {
        if (step->code.binary)
            g_array_append_vals(
                unwound, (struct unwound_frame[]){ unwound_frame_at(stacks->source->process, step->code) },
                1);
        native.is_complete |= step->kind == PATH_OUTERMOST_FRAME;
    }
    g_autoptr(GArray) python_frames = g_array_new(FALSE, FALSE, sizeof(struct python_frame));
    size_t end = python ? place_python_frames(python, &native, steps, python_frames) : unwound->len;
    bool is_interpreted = python && (python_frames->len > 0 || end < unwound->len);
    bool is_complete = native.is_complete && end == unwound->len;
    /* Beyond a greenlet's first Python frame, the stack holds what other greenlets have left there. */
    if (!is_complete && python_frames->len > 0)
        end = MIN(end, g_array_index(python_frames, struct python_frame, python_frames->len - 1).native + 1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_ptr_array_add(
        frames, (void *)snapshot_location(stacks->snapshot, g_array_index(steps, struct path_step, 0).site));
    symbolize_frames(stacks->symbolizer, python, &native, python_frames, end, frames);
    return intern_path(stacks, frames, is_interpreted ? binary_path(python->module->binary) : NULL,
                       is_complete);
}

static const struct stack *resolve_path(const struct path_stacks *stacks, uint16_t id)
{
    g_autoptr(GArray) steps = resolve_steps(stacks, id);
    if (!steps)
        return NULL;
    g_autoptr(GBytes) key = g_bytes_new(steps->data, steps->len * sizeof(struct path_step));
    const struct stack *stack = g_hash_table_lookup(stacks->known, key);
    if (!stack) {
        stack = symbolize_steps(stacks, steps);
        g_hash_table_insert(stacks->known, g_steal_pointer(&key), (void *)stack);
    }
    return stack;
}

const struct stack *path_stacks_get(struct path_stacks *stacks, uint16_t id)
{
    if (id == 0 || id >= stacks->paths.node_count)
        return NULL;
    if (!stacks->resolved[id].is_done)
        stacks->resolved[id] = (struct resolved_path){ true, resolve_path(stacks, id) };
    return stacks->resolved[id].stack;
}
