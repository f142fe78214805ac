#include "report/stack_tree.h"

#include "report/shown_frames.h"
#include "snapshot/idle_threads.h"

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
    return g_strcmp0(a->function, b->function) == 0 && a->file == b->file && a->module == b->module &&
           a->line == b->line && a->offset == b->offset;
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

GPtrArray *stack_tree_path(struct stack_node *root, const struct rank *rank, const struct thread *thread,
                           bool all)
{
    const struct record_thread *record = rank_thread_record(rank, thread->tid);
    g_autoptr(GArray) frames = all ? shown_frames_all(thread->stack)
                                   : shown_frames_folded(thread->stack, record ? record->call : NULL);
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
                (options->all || !thread_is_idle_worker(snapshot_rank(snapshot, rank), thread)))
                add_thread(root, snapshot, rank, thread, options->all);
    return root;
}
