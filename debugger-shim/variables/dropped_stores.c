#include "variables/dropped_stores.h"

#include "target/compile_unit.h"
#include "variables/assignments.h"
#include "variables/members.h"
#include "variables/scalar.h"
#include "variables/slot_accesses.h"

struct search {
    const struct stack_frame *frame;
    const char *file; /* of the function or inlined call that has the variable */
    GArray *accesses; /* NULL until a variable needs them */
};

const struct stale_part *stale_part_at(const GArray *parts, uint64_t offset)
{
    FOR_EACH (const struct stale_part, part, parts)
        if (offset - part->offset < part->size)
            return part;
    return NULL;
}

/* Fortran's arguments belong to the caller, which has stored what it passes. */
static bool find_slot(const struct declaration *declaration, const struct stack_frame *frame, uint64_t *ret)
{
    return declaration->location.count == 1 &&
           dwarf_expression_evaluate(&declaration->location, &frame->context, ret) == DWARF_ADDRESS &&
           (declaration->location.ops->atom == DW_OP_fbreg ||
            declaration->location.ops->atom == DW_OP_breg0 + REGISTER_SP ||
            (declaration->location.ops->atom == DW_OP_breg0 + REGISTER_BP && frame_has_frame_pointer(frame)));
}

static bool is_in(const struct assignment *assignment, int line)
{
    return line >= assignment->first_line && line <= assignment->last_line;
}

static bool each_has_store(const GArray *assignments, const GArray *store_lines)
{
    FOR_EACH (const struct assignment, assignment, assignments) {
        bool has_store = false;
        FOR_EACH (const int, line, store_lines)
            has_store |= is_in(assignment, *line);
        if (!has_store)
            return false;
    }
    return true;
}

/* An argument that came in a register needs a store that no assignment asks for. */
static bool has_first_store(const GArray *assignments, const GArray *store_lines)
{
    FOR_EACH (const int, line, store_lines) {
        bool is_asked_for = false;
        FOR_EACH (const struct assignment, assignment, assignments)
            is_asked_for |= is_in(assignment, *line);
        if (!is_asked_for)
            return true;
    }
    return false;
}

static void check_part(struct search *search, const struct declaration *declaration, uint64_t slot,
                       struct member part, GArray *stale_parts)
{
    const struct stack_frame *frame = search->frame;
    search->accesses = search->accesses ?: slot_accesses_find(frame);
    bool is_whole = part.name == declaration->name, has_address;
    g_autoptr(GArray) store_lines =
        slot_accesses_of(frame, search->accesses, slot + part.offset, &has_address);
    /* Compilers keep track of a register that they have saved in the frame. */
    if (is_whole && !has_address && store_lines->len > 0)
        return;
    const GPtrArray *source = compile_unit_source(declaration->binary, search->file);
    g_autoptr(GArray) assignments = source ? assignments_find(source, declaration, part.name) : NULL;
    Dwarf_Die die = declaration->die;
    bool needs_first_store = dwarf_tag(&die) == DW_TAG_formal_parameter && slot < frame->unwound.cfa;
    if (assignments && each_has_store(assignments, store_lines) &&
        (!needs_first_store || has_first_store(assignments, store_lines)))
        return;
    struct stale_part stale = { part.offset, MAX(dwarf_bytesize(&part.type), 1), assignments != NULL };
    g_array_append_val(stale_parts, stale);
}

/* Once gcc has found that it needs no memory for an argument, it gives the first value for all time. */
static bool has_untracked_stores(const struct search *search, struct declaration *declaration)
{
    if (dwarf_tag(&declaration->die) != DW_TAG_formal_parameter || declaration->is_fortran ||
        !compile_unit_is_by(search->frame->scopes->function, "GNU"))
        return false;
    const GPtrArray *source = compile_unit_source(declaration->binary, search->file);
    return source && assignments_take_address(source, declaration);
}

static void check_variable(struct search *search, struct declaration *declaration)
{
    uint64_t slot;
    if (!find_slot(declaration, search->frame, &slot)) {
        declaration->is_untracked = has_untracked_stores(search, declaration);
        return;
    }
    GArray *stale_parts = g_array_new(FALSE, FALSE, sizeof(struct stale_part));
    g_ptr_array_add(search->frame->scopes->stale_parts, stale_parts);
    declaration->stale_parts = stale_parts;
    if (scalar_kind(&declaration->type) != VARIABLE_OTHER ||
        dwarf_tag(&declaration->type) == DW_TAG_pointer_type) {
        check_part(search, declaration, slot, (struct member){ declaration->name, 0, declaration->type },
                   stale_parts);
        return;
    }
    /* The members that a smart pointer leads to are not in the frame. */
    struct object pointer = object_pointer((struct object){ OBJECT_IN_MEMORY, .type = declaration->type });
    const GArray *members = type_is_struct(&pointer.type) ? members_of(declaration) : NULL;
    FOR_EACH (const struct member, member, members)
        check_part(search, declaration, slot, *member, stale_parts);
}

void dropped_stores_find(const struct stack_frame *frame)
{
    struct code_scopes *scopes = frame->scopes;
    if (scopes->stale_parts || !frame->context.frame_base ||
        (compile_unit_is_unoptimized(scopes->function) && frame_has_frame_pointer(frame)))
        return;
    scopes->stale_parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const struct source_location *sources = line_info_locations(frame->unwound.code, &(size_t){ 0 });
    struct search search = { .frame = frame };
    for (size_t i = 0; i < scopes->count; i++) {
        search.file = sources[i].file;
        FOR_EACH (struct declaration, local, scopes->locals[i])
            check_variable(&search, local);
    }
    g_clear_pointer(&search.accesses, g_array_unref);
}
