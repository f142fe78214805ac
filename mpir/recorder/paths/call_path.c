/* Every call is unwound in full, so no two paths can be taken for each other. That is fast because each node
 * of the tree keeps its frame's unwind rule. */
#include "mpir/recorder/paths/call_path.h"

#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/paths/python_path.h"
#include "mpir/recorder/paths/readable.h"
#include "mpir/recorder/paths/unwind_rule.h"
#include "mpir/recorder/stack_switch_stub.h"

enum { PRESERVED_BP = 1 };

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
    if (return_address >= (uintptr_t)entry_points_start && return_address < (uintptr_t)entry_points_end)
        node.kind = PATH_RECORDER_FRAME;
    if (depth == PATH_MAX_NATIVE_FRAMES && node.kind < PATH_OUTERMOST_FRAME)
        node.kind = PATH_LAST_FRAME;
    if (node.kind >= PATH_OUTERMOST_FRAME) {
        node.offset = 0;
        python_path_find_thread_key();
    }
    return path_tree_add(parent, node);
}

struct unwinding {
    size_t id;
    uintptr_t pc, sp, bp;
};

/* Steps through the frames of the usual kinds for as long as they lie in the page that %rsp has reached, and
 * their nodes are in a row. That is most frames, and needs few checks. */
static inline void follow_usual_frames(struct unwinding *at)
{
    uintptr_t page_end = readable_last_word(at->sp - sizeof at->pc) + sizeof at->pc;
    for (const struct path_node *node = &path_nodes[at->id];; node++, at->id++) {
        uintptr_t cfa = at->sp + node->offset;
        if (UNLIKELY(node->kind != PATH_SP_FRAME)) {
            cfa = at->bp + node->offset;
            if (node->kind != PATH_BP_FRAME || at->bp < at->sp || cfa < at->bp)
                return;
        }
        if (UNLIKELY(cfa > page_end || node[1].parent != at->id ||
                     node[1].key != ((const uintptr_t *)cfa)[-1]))
            return;
        if (node->bp_slot)
            at->bp = ((const uintptr_t *)cfa)[-node->bp_slot];
        at->sp = cfa;
    }
}

/* Leaves `pc` 0 if the frame has no caller that can be found. */
static inline void step_to_caller(struct unwinding *at)
{
    const struct path_node *node = &path_nodes[at->id];
    uintptr_t cfa = 0;
    if (node->kind <= PATH_BP_FRAME) {
        cfa = (node->kind == PATH_SP_FRAME ? at->sp : at->bp) + node->offset;
    } else if (UNLIKELY(node->kind == PATH_REALIGNED_FRAME)) {
        cfa = readable_word(at->bp + node->offset);
        at->bp = readable_word(at->bp);
    } else if (UNLIKELY(node->kind == PATH_RECORDER_FRAME)) {
        const struct entry_frame *outer = private_stack_find_call(at->sp);
        at->pc = outer ? (uintptr_t)outer->return_address : 0;
        at->bp = outer ? outer->preserved[PRESERVED_BP] : 0;
        return;
    }
    at->pc = cfa > at->sp ? readable_word(cfa - sizeof at->pc) : 0;
    if (at->pc && node->bp_slot)
        at->bp = readable_word(cfa - node->bp_slot * sizeof at->bp);
    at->sp = cfa;
}

/* Returns the node of the outermost frame that can be found. */
static size_t follow_native_frames(struct unwinding at)
{
    while (at.pc && (at.id = path_tree_find(at.id, at.pc) ?: add_frame(at.id, at.pc))) {
        follow_usual_frames(&at);
        step_to_caller(&at);
    }
    return at.id;
}

uint16_t call_path_find(const char *call, const struct entry_frame *frame)
{
    size_t id = path_tree_find(0, (uintptr_t)call) ?: add_call(call);
    if (LIKELY(id))
        id = follow_native_frames((struct unwinding){ id, (uintptr_t)frame->return_address,
                                                      (uintptr_t)frame->callers_stack,
                                                      frame->preserved[PRESERVED_BP] });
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
