#include "variables/locals.h"

#include "common/foreach.h"
#include "target/debug_info.h"
#include "variables/doubtful_location.h"

struct search {
    struct binary *binary;
    Dwarf_Addr pc;
    int line;
    Dwarf_Die function;
    GArray *locals;
};

/* DWARF lists a block's variables for the whole block, but in C a name counts only from its declaration. */
static bool is_declared_later(struct search *search, Dwarf_Die *variable)
{
    return dwarf_tag(variable) == DW_TAG_variable && search->line > 0 &&
           die_number(variable, DW_AT_decl_line, 0) > (uint64_t)search->line && !die_is_fortran(variable) &&
           die_number(variable, DW_AT_decl_file, 0) == die_number(&search->function, DW_AT_decl_file, 0);
}

static void add_variable(struct search *search, Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_common_block) {
        FOR_EACH_CHILD (member, die)
            declarations_add(search->locals, search->binary, member, dwarf_diename(die), search->pc);
    } else if (!is_declared_later(search, die)) {
        declarations_add(search->locals, search->binary, die, NULL, search->pc);
    }
}

/* gcc may put an inlined function's variables in a block that the origin does not have. */
static bool has_instance(const GArray *locals, const Dwarf_Die *abstract)
{
    Dwarf_Die origin;
    FOR_EACH (struct declaration, local, locals)
        if (die_reference(&local->die, DW_AT_abstract_origin, &origin) && origin.addr == abstract->addr)
            return true;
    return false;
}

/* An inlined or cloned function may list its static variables, and those that it has lost, only there. */
static void add_from_origin(struct search *search, Dwarf_Die *block)
{
    Dwarf_Die origin;
    if (!die_reference(block, DW_AT_abstract_origin, &origin))
        return;
    FOR_EACH_CHILD (child, &origin) {
        guint count = search->locals->len;
        if (!has_instance(search->locals, child))
            add_variable(search, child);
        for (; count < search->locals->len; count++) {
            struct declaration *added = &g_array_index(search->locals, struct declaration, count);
            if (!declaration_is_static(added))
                added->location.count = 0;
        }
    }
}

static void add_block(struct search *search, Dwarf_Die *block, int nesting)
{
    FOR_EACH_CHILD (child, block)
        if (dwarf_tag(child) == DW_TAG_lexical_block && nesting < MAX_DIE_NESTING &&
            dwarf_haspc(child, search->pc) > 0)
            add_block(search, child, nesting + 1);
    FOR_EACH_CHILD (child, block)
        add_variable(search, child);
    add_from_origin(search, block);
}

static void code_scopes_free(void *data)
{
    struct code_scopes *scopes = data;
    for (size_t i = 0; i < scopes->count; i++)
        g_array_unref(scopes->locals[i]);
    g_clear_pointer(&scopes->stale_parts, g_ptr_array_unref);
    g_free(scopes);
}

static struct code_scopes *code_scopes_new(struct code_address address, const struct source_location *sources,
                                           size_t count)
{
    struct code_scopes *scopes = g_malloc0(sizeof *scopes + count * sizeof(GArray *));
    binary_debug_info(address.binary, &scopes->dwarf_bias);
    scopes->function = sources[count - 1].die;
    scopes->pc = address.offset - scopes->dwarf_bias;
    scopes->frame_base = die_expression(&scopes->function, DW_AT_frame_base, scopes->pc);
    scopes->count = count;
    for (size_t i = 0; i < count; i++) {
        struct search search = { address.binary, scopes->pc, sources[i].line, sources[i].die,
                                 declarations_new() };
        add_block(&search, &search.function, 0);
        FOR_EACH (struct declaration, local, search.locals)
            if (location_is_doubtful(local, &search.function))
                local->location.count = 0;
        scopes->locals[i] = search.locals;
    }
    return scopes;
}

struct code_scopes *locals_at(struct code_address address)
{
    size_t count;
    const struct source_location *sources = line_info_locations(address, &count);
    if (!sources[count - 1].die.addr)
        return NULL;
    GHashTable *known = binary_table(address.binary, "locals", code_scopes_free);
    if (!g_hash_table_contains(known, (void *)address.offset))
        g_hash_table_insert(known, (void *)address.offset, code_scopes_new(address, sources, count));
    return g_hash_table_lookup(known, (void *)address.offset);
}
