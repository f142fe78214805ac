/* Every call is unwound in full, so no two paths can be taken for each other. That is fast because each node
 * of the tree keeps its frame's unwind rule. */
#include "mpir/recorder/paths/call_path.h"

#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/paths/python_path.h"
#include "mpir/recorder/paths/readable.h"
#include "mpir/recorder/paths/unwind_rule.h"

COLD static size_t add_call(const char *call)
{
    struct path_node node = { .key = (uintptr_t)call, .offset = path_tree_add_text(call), .kind = PATH_CALL };
    return node.offset ? path_tree_add(0, node) : 0;
}

COLD static size_t add_frame(size_t parent, uintptr_t return_address)
{
    if (recorded_paths.node_count == PATH_MAX_NODES)
        return 0;
    size_t depth = 0;
    for (size_t id = parent; id; id = path_nodes[id].parent)
        depth++;
    struct path_node node = unwind_rule_for(return_address);
    if (depth == PATH_MAX_NATIVE_FRAMES && node.kind < PATH_OUTERMOST_FRAME)
        node.kind = PATH_LAST_FRAME;
    if (node.kind >= PATH_OUTERMOST_FRAME) {
        node.offset = 0;
        python_path_find_thread_key();
    }
    return path_tree_add(parent, node);
}

/* Returns the node of the outermost frame that can be found. */
static size_t follow_native_frames(size_t id, uintptr_t pc, uintptr_t sp, uintptr_t bp)
{
    while (LIKELY(pc)) {
        size_t parent = id;
        id = path_tree_find(parent, pc);
        if (UNLIKELY(!id) && !(id = add_frame(parent, pc)))
            break;
        const struct path_node *node = &path_nodes[id];
        uintptr_t cfa = sp + node->offset;
        if (node->kind == PATH_BP_FRAME) {
            cfa = bp + node->offset;
        } else if (UNLIKELY(node->kind != PATH_SP_FRAME)) {
            if (node->kind != PATH_REALIGNED_FRAME)
                break;
            cfa = readable_word(bp + node->offset);
            bp = readable_word(bp);
        }
        if (UNLIKELY(cfa <= sp))
            break;
        if (node->bp_slot)
            bp = readable_word(cfa - node->bp_slot * sizeof bp);
        pc = readable_word(cfa - sizeof pc);
        sp = cfa;
    }
    return id;
}

uint16_t call_path_find(const char *call, const struct entry_frame *frame)
{
    enum { PRESERVED_BP = 1 };
    size_t id = path_tree_find(0, (uintptr_t)call) ?: add_call(call);
    if (LIKELY(id))
        id = follow_native_frames(id, (uintptr_t)frame->return_address, (uintptr_t)frame->callers_stack,
                                  frame->preserved[PRESERVED_BP]);
    return python_path_has_thread_key && id ? python_path_follow(id) : id;
}

/* The last node of a path has no unwind rule, unless the stack is damaged, so the number takes its place. */
uint32_t call_path_number(uint16_t id)
{
    static int32_t count;
    struct path_node *last = &path_nodes[id];
    if (UNLIKELY(last->kind < PATH_OUTERMOST_FRAME || last->kind == PATH_CALL))
        return 0;
    return LIKELY(last->offset) ? last->offset : (last->offset = ++count);
}
