#include "report/html/frames.h"

#include "common/hash3.h"
#include "report/stack_tree.h"

enum { MAX_FRAMES = 10000 };

struct frames {
    const struct snapshot *snapshot;
    struct locations *locations;
    struct stack_node *root;
    json_t *list;
    GHashTable *numbers; /* from 1, by node */
    GHashTable *innermost; /* an int, by stack and recorded call */
};

struct frames *frames_new(const struct snapshot *snapshot, struct locations *locations, json_t *page)
{
    struct frames *frames = g_new(struct frames, 1);
    *frames = (struct frames){ snapshot,
                               locations,
                               stack_tree_new(snapshot, &(struct report_options){ 0 }),
                               json_array(),
                               g_hash_table_new(NULL, NULL),
                               hash3_new(g_free) };
    json_object_set_new(page, "frames", frames->list);
    return frames;
}

void frames_free(struct frames *frames)
{
    stack_node_free(frames->root);
    g_hash_table_unref(frames->numbers);
    g_hash_table_unref(frames->innermost);
    g_free(frames);
}

static int add_path(struct frames *frames, const GPtrArray *path)
{
    int caller = NO_FRAME;
    bool has_room = json_array_size(frames->list) < MAX_FRAMES;
    FOR_EACH_PTR (const struct stack_node, node, path) {
        int number = GPOINTER_TO_INT(g_hash_table_lookup(frames->numbers, node));
        if (!number && !has_room)
            return FRAME_LEFT_OUT;
        if (!number) {
            g_autofree char *ranks = rankset_format(node->ranks);
            json_array_append_new(frames->list, json_pack("{sisisssisIsI}", "caller", caller, "location",
                                                          locations_add(frames->locations, &node->location),
                                                          "ranks", ranks, "first", rankset_first(node->ranks),
                                                          "count", (json_int_t)rankset_size(node->ranks),
                                                          "threads", (json_int_t)node->threads));
            number = (int)json_array_size(frames->list);
            g_hash_table_insert(frames->numbers, (void *)node, GINT_TO_POINTER(number));
        }
        caller = number - 1;
    }
    return caller;
}

int frames_add(struct frames *frames, int i, const struct thread *thread)
{
    if (!thread->stack || stack_is_mpi_helper(thread->stack))
        return NO_FRAME;
    const struct rank *rank = snapshot_rank(frames->snapshot, i);
    const struct record_thread *record = rank_thread_record(rank, thread->tid);
    intptr_t call = record ? (intptr_t)record->call : 0;
    int *innermost = hash3_get(frames->innermost, (uintptr_t)thread->stack, call, 0);
    if (!innermost) {
        g_autoptr(GPtrArray) path = stack_tree_path(frames->root, rank, thread, false);
        innermost = g_new(int, 1);
        *innermost = add_path(frames, path);
        hash3_set(frames->innermost, (uintptr_t)thread->stack, call, 0, innermost);
    }
    return *innermost;
}
