#include "target/dwarf_types.h"

#include "target/binary_private.h"
#include "target/lookup_cache.h"

#include <dwarf.h>

enum { MAX_NESTING = 32 };

struct type {
    struct binary *binary;
    Dwarf_Die die;
    GHashTable *members; /* the paths that were asked for, to struct member or NULL */
};

static void type_free(void *data)
{
    struct type *type = data;
    g_clear_pointer(&type->members, g_hash_table_unref);
    g_free(type);
}

static bool follow(Dwarf_Die *die, int name, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), ret) != NULL;
}

static bool get_number(Dwarf_Die *die, int name, uint64_t *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), ret) == 0;
}

/* Goes through typedefs and qualifiers, and into a type unit. */
static bool peel(Dwarf_Die *die)
{
    if (dwarf_peel_type(die, die) != 0)
        return false;
    follow(die, DW_AT_signature, die);
    return true;
}

static bool is_declaration(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_declaration);
}

static void add_type(struct binary *binary, GHashTable *table, const char *name, Dwarf_Die *die)
{
    if (!name || g_hash_table_contains(table, name))
        return;
    struct type type = { .binary = binary, .die = *die };
    if (peel(&type.die))
        g_hash_table_insert(table, (char *)name, g_memdup2(&type, sizeof type));
}

static void index_die(struct binary *binary, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    Dwarf_Die value;
    if (tag == DW_TAG_typedef || tag == DW_TAG_base_type)
        add_type(binary, binary->type_names, dwarf_diename(die), die);
    if ((tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type ||
         tag == DW_TAG_enumeration_type) &&
        !is_declaration(die))
        add_type(binary, binary->type_tags, dwarf_diename(die), die);
    if (tag == DW_TAG_enumeration_type)
        for (int end = dwarf_child(die, &value); !end; end = dwarf_siblingof(&value, &value))
            add_type(binary, binary->type_names, dwarf_diename(&value), die);
}

static void index_units(struct binary *binary, Dwarf *dwarf)
{
    Dwarf_Die top, split, die;
    uint8_t kind;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &top, &split) == 0;) {
        Dwarf_Die *parent = kind == DW_UT_skeleton && split.addr ? &split : &top;
        for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die))
            index_die(binary, &die);
    }
}

static void index_binary(struct binary *binary)
{
    if (binary->type_names)
        return;
    binary->type_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, type_free);
    binary->type_tags = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, type_free);
    Dwarf *dwarf = binary_dwarf(binary);
    if (!dwarf)
        return;
    index_units(binary, dwarf);
    if (dwarf_getalt(dwarf)) /* where dwz put what several binaries have in common */
        index_units(binary, dwarf_getalt(dwarf));
}

void type_index_build(struct process *process)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++)
        if (modules[i].keeps_queues)
            index_binary(modules[i].binary);
}

/* Replaces a declaration with its definition, if the same binary has one. */
static struct type *complete(struct type *type)
{
    const char *tag = is_declaration(&type->die) ? dwarf_diename(&type->die) : NULL;
    return (tag ? g_hash_table_lookup(type->binary->type_tags, tag) : NULL) ?: type;
}

/* `declared_ret` gets the tag of a typedef whose struct was only declared. */
static struct type *search(struct process *process, const char *name, bool tags_only,
                           const char **declared_ret)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++) {
        if (!modules[i].keeps_queues)
            continue;
        struct binary *binary = modules[i].binary;
        index_binary(binary);
        struct type *type = tags_only ? NULL : g_hash_table_lookup(binary->type_names, name);
        type = type ? complete(type) : g_hash_table_lookup(binary->type_tags, name);
        if (type && !is_declaration(&type->die))
            return type;
        if (type)
            *declared_ret = dwarf_diename(&type->die);
    }
    return NULL;
}

struct type *type_find(struct process *process, const char *name)
{
    GHashTable *known = lookup_cache_types(process_lookup_cache(process));
    struct type *type;
    if (g_hash_table_lookup_extended(known, name, NULL, (void **)&type))
        return type;
    const char *declared = NULL;
    type = search(process, name, false, &declared);
    if (!type && declared)
        type = search(process, declared, true, &declared);
    g_hash_table_insert(known, g_strdup(name), type);
    return type;
}

int64_t type_size(struct type *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(&type->die, &size) == 0 && size <= INT64_MAX ? (int64_t)size : -1;
}

static bool type_of(struct binary *binary, Dwarf_Die *die, struct type *ret)
{
    struct type type = { .binary = binary };
    if (!follow(die, DW_AT_type, &type.die) || !peel(&type.die))
        return false;
    *ret = *complete(&type);
    return true;
}

static bool byte_offset(Dwarf_Die *member, uint64_t *ret)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    *ret = 0; /* a union's members have no location */
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return true;
    /* libdw turns a plain number into this expression, which is what DWARF 2 had. */
    if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 || ops[0].atom != DW_OP_plus_uconst)
        return dwarf_formudata(&attribute, ret) == 0;
    *ret = ops[0].number;
    return true;
}

static bool locate_member(Dwarf_Die *die, struct type *type, struct member *ret)
{
    uint64_t bytes, from_top, size = MAX(type_size(type), 0);
    if (!get_number(die, DW_AT_bit_size, &ret->bit_width))
        ret->bit_width = 8 * size;
    if (get_number(die, DW_AT_data_bit_offset, &ret->bit_offset))
        return true;
    if (!byte_offset(die, &bytes))
        return false;
    ret->bit_offset = 8 * bytes;
    /* The older form counts from the most significant bit of the field's storage unit. */
    if (get_number(die, DW_AT_bit_offset, &from_top)) {
        get_number(die, DW_AT_byte_size, &size);
        ret->bit_offset += 8 * size - from_top - ret->bit_width;
    }
    return true;
}

static bool find_member(struct type parent, const char *name, int nesting, struct type *type_ret,
                        struct member *ret)
{
    if (nesting > MAX_NESTING)
        return false;
    if (dwarf_tag(&parent.die) == DW_TAG_array_type)
        return type_of(parent.binary, &parent.die, &parent) &&
               find_member(parent, name, nesting + 1, type_ret, ret);
    Dwarf_Die die;
    for (int end = dwarf_child(&parent.die, &die); !end; end = dwarf_siblingof(&die, &die)) {
        const char *own_name = dwarf_diename(&die);
        struct member position;
        if (dwarf_tag(&die) != DW_TAG_member || (own_name && !g_str_equal(own_name, name)) ||
            !type_of(parent.binary, &die, type_ret) || !locate_member(&die, type_ret, &position))
            continue;
        if (own_name) {
            *ret = position;
            return true;
        }
        if (find_member(*type_ret, name, nesting + 1, type_ret, ret)) {
            ret->bit_offset += position.bit_offset;
            return true;
        }
    }
    return false;
}

static bool follow_path(const struct type *type, const char *path, struct member *ret)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    struct type current = *type;
    struct member total = { 0 }, step;
    for (char **name = names; *name; name++) {
        if (!find_member(current, *name, 0, &current, &step))
            return false;
        total = (struct member){ total.bit_offset + step.bit_offset, step.bit_width };
    }
    *ret = total;
    return names[0] != NULL;
}

bool type_find_member(struct type *type, const char *path, struct member *ret)
{
    if (!type->members)
        type->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct member *member;
    if (!g_hash_table_lookup_extended(type->members, path, NULL, (void **)&member)) {
        member = follow_path(type, path, ret) ? g_memdup2(ret, sizeof *ret) : NULL;
        g_hash_table_insert(type->members, g_strdup(path), member);
    }
    if (member)
        *ret = *member;
    return member;
}

bool type_find_enumerator(struct type *type, const char *name, uint64_t *ret)
{
    Dwarf_Die die;
    for (int end = dwarf_child(&type->die, &die); !end; end = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) == DW_TAG_enumerator && g_strcmp0(dwarf_diename(&die), name) == 0)
            return get_number(&die, DW_AT_const_value, ret);
    return false;
}
