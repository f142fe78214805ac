#include "report/stack_tree.h"

static struct stack_node *node_new(struct location location)
{
    struct stack_node *node = g_new(struct stack_node, 1);
    *node = (struct stack_node){ location, rankset_new(), 0,
                                 g_ptr_array_new_with_free_func((GDestroyNotify)stack_node_free) };
    return node;
}

void stack_node_free(struct stack_node *node)
{
    g_array_unref(node->ranks);
    g_ptr_array_unref(node->callees);
    g_free(node);
}

/* Frames are merged when they would be printed identically. */
static bool is_same_frame(const struct location *a, const struct location *b)
{
    if (g_strcmp0(a->function, b->function) != 0 || a->file != b->file || a->module != b->module)
        return false;
    return a->file ? a->line == b->line : a->function || a->offset == b->offset;
}

static struct stack_node *find_or_add_callee(struct stack_node *caller, const struct location *location)
{
    FOR_EACH_PTR (struct stack_node, callee, caller->callees)
        if (is_same_frame(&callee->location, location))
            return callee;
    struct stack_node *node = node_new(*location);
    g_ptr_array_add(caller->callees, node);
    return node;
}

/* The recorder's name for the call is preferred, because a tail call may have left the stack without one. */
static struct location collapse_mpi_frames(const struct stack *stack, size_t first, const char *recorded,
                                           size_t *end_ret)
{
    const char *call = stack_mpi_call_at(stack, first, end_ret);
    return (struct location){ .function = (first == 0 ? recorded : NULL) ?: call ?: "(inside MPI)", .owner = OWNER_MPI };
}

/* Keeps the program's frames, and one frame for each sequence of MPI or system frames that it called. */
static GArray *collapse_frames(const struct stack *stack, const char *recorded)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t frame = 0, end; frame < stack->depth; frame = end) {
        struct location location = collapse_mpi_frames(stack, frame, recorded, &end);
        if (end == frame) {
            while (++end < stack->depth && stack->frames[frame]->owner == OWNER_SYSTEM &&
                   stack->frames[end]->owner == OWNER_SYSTEM)
                continue;
            location = *stack->frames[end - 1];
        }
        bool starts_thread =
            g_strcmp0(location.function, "_start") == 0 ||
            (location.owner == OWNER_SYSTEM && stack->is_complete && frame > 0 && end + 1 >= stack->depth);
        if (!starts_thread)
            g_array_append_val(shown, location);
    }
    return shown;
}

static GArray *every_frame(const struct stack *stack)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct location));
    for (size_t frame = 0; frame < stack->depth; frame++)
        g_array_append_vals(shown, stack->frames[frame], 1);
    return shown;
}

GPtrArray *stack_tree_path(struct stack_node *root, const struct rank *rank, const struct thread *thread,
                           bool all)
{
    const struct record_thread *record = rank_thread_record(rank, thread->tid);
    g_autoptr(GArray) frames =
        all ? every_frame(thread->stack) : collapse_frames(thread->stack, record ? record->call : NULL);
    if (!thread->stack->is_complete)
        g_array_append_vals(frames, &(struct location){ .function = "(callers unknown)" }, 1);
    GPtrArray *path = g_ptr_array_new();
    struct stack_node *node = root;
    for (guint i = frames->len; i > 0; i--) {
        node = find_or_add_callee(node, &g_array_index(frames, struct location, i - 1));
        g_ptr_array_add(path, node);
    }
    return path;
}

static void add_thread(struct stack_node *root, const struct snapshot *snapshot, int rank,
                       const struct thread *thread, bool all)
{
    g_autoptr(GPtrArray) path = stack_tree_path(root, snapshot_rank(snapshot, rank), thread, all);
    FOR_EACH_PTR (struct stack_node, node, path) {
        rankset_add(node->ranks, rank);
        node->threads++;
    }
}

struct stack_node *stack_tree_new(const struct snapshot *snapshot, const struct report_options *options)
{
    struct stack_node *root = node_new((struct location){ 0 });
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        FOR_EACH (const struct thread, thread, snapshot_rank(snapshot, rank)->threads)
            if (report_includes_rank(options, rank) && thread->stack &&
                (options->all || !stack_is_mpi_helper(thread->stack)))
                add_thread(root, snapshot, rank, thread, options->all);
    return root;
}
