#include "variables/members.h"

#include "target/debug_info.h"
#include "variables/scalar.h"

enum { MAX_MEMBERS = 64, MAX_VISITED = 1024, MAX_DEPTH = 4 };

struct search {
    const struct declaration *declaration;
    GArray *members;
    int budget;
};

/* A union may hold a string. A Fortran type's file is that of its `use`, so only its name shows MPI's. */
static bool is_struct_of_user(const struct declaration *declaration, Dwarf_Die *type)
{
    const char *name = dwarf_diename(type) ?: "";
    if (!type_is_struct(type) || dwarf_tag(type) == DW_TAG_union_type)
        return false;
    if (declaration->is_fortran)
        return g_ascii_strncasecmp(name, "mpi_", 4) != 0 && !g_str_has_prefix(name, "__");
    return die_is_in_user_file(declaration->binary, type);
}

static void add_members(struct search *search, Dwarf_Die *type, const char *prefix, uint64_t start, int depth)
{
    bool is_fortran = search->declaration->is_fortran;
    if (depth == MAX_DEPTH || !is_struct_of_user(search->declaration, type))
        return;
    FOR_EACH_CHILD (child, type) {
        if (search->budget-- <= 0 || search->members->len == MAX_MEMBERS)
            return;
        uint64_t offset;
        const char *own_name = dwarf_diename(child);
        if (!type_is_data_member(child) || dwarf_hasattr(child, DW_AT_bit_size) ||
            !member_offset(child, &offset) || (is_fortran && own_name && *own_name == '_'))
            continue;
        struct member member = { .offset = start + offset, .type = die_type(child) };
        g_autofree char *name = g_strconcat(prefix, own_name, NULL);
        if (own_name && scalar_kind(&member.type) != VARIABLE_OTHER && !die_is_handle(child)) {
            member.name = g_intern_string(name);
            g_array_append_val(search->members, member);
            continue;
        }
        bool is_base = !own_name || (is_fortran && g_strcmp0(own_name, dwarf_diename(&member.type)) == 0);
        g_autofree char *inner = g_strconcat(name, is_fortran ? "%" : ".", NULL);
        add_members(search, &member.type, is_base ? prefix : inner, member.offset, depth + 1);
    }
}

static bool is_this(const struct declaration *declaration)
{
    Dwarf_Die die = declaration->die;
    return g_str_equal(declaration->name, "this") && dwarf_hasattr_integrate(&die, DW_AT_artificial);
}

static GArray *list_members(struct declaration *declaration)
{
    struct search search = { declaration, g_array_new(FALSE, FALSE, sizeof(struct member)), MAX_VISITED };
    Dwarf_Die type = declaration->type;
    int tag = dwarf_tag(&type);
    if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
        type = die_type(&type);
    struct object pointer = object_pointer((struct object){ .state = OBJECT_IN_MEMORY, .type = type });
    bool is_pointer = dwarf_tag(&pointer.type) == DW_TAG_pointer_type;
    if (is_pointer)
        type = die_type(&pointer.type);
    const char *separator = declaration->is_fortran ? "%" : is_pointer ? "->" : ".";
    g_autofree char *prefix = g_strconcat(declaration->name, separator, NULL);
    if (type.addr && !g_str_has_prefix(prefix, "__"))
        add_members(&search, &type, is_this(declaration) ? "" : prefix, 0, 0);
    return search.members;
}

const GArray *members_of(struct declaration *declaration)
{
    GHashTable *known = binary_table(declaration->binary, "members", (GDestroyNotify)g_array_unref);
    if (!g_hash_table_contains(known, declaration->die.addr))
        g_hash_table_insert(known, declaration->die.addr, list_members(declaration));
    return g_hash_table_lookup(known, declaration->die.addr);
}

const char *members_class(struct declaration *declaration)
{
    if (!is_this(declaration))
        return NULL;
    Dwarf_Die class = die_type(&declaration->type);
    return class.addr ? g_intern_string(dwarf_diename(&class)) : NULL;
}
