#include "variables/globals.h"

#include "common/foreach.h"
#include "target/debug_info.h"
#include "target/demangle.h"
#include "target/symbols.h"

struct search {
    struct binary *binary;
    const char *name; /* NULL for all */
    GArray *globals, *statics;
    GHashTable *seen; /* the modules that were added; NULL to follow no `use` */
};

/* Returns an array of Dwarf_Die. Split DWARF has each unit in another file. */
static GArray *list_units(struct binary *binary)
{
    GArray *units = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf *dwarf = binary_debug_info(binary, &(uint64_t){ 0 });
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;)
        g_array_append_vals(units, type == DW_UT_skeleton && split.addr ? &split : &unit, 1);
    return units;
}

/* A unit that uses a module has only its name. Returns NULL if the binary does not define the module. */
static Dwarf_Die *find_module(struct binary *binary, const char *name)
{
    GHashTable *modules = binary_table(binary, "modules", g_free);
    /* The key NULL marks the table as filled. */
    if (g_hash_table_insert(modules, NULL, NULL)) {
        g_autoptr(GArray) units = list_units(binary);
        FOR_EACH (Dwarf_Die, unit, units) {
            if (!die_is_fortran(unit))
                continue;
            FOR_EACH_CHILD (child, unit)
                if (dwarf_tag(child) == DW_TAG_module && dwarf_diename(child) &&
                    !dwarf_hasattr(child, DW_AT_declaration))
                    g_hash_table_insert(modules, (void *)g_intern_string(dwarf_diename(child)),
                                        g_memdup2(child, sizeof *child));
        }
    }
    return g_hash_table_lookup(modules, g_intern_string(name));
}

/* Older compilers list every variable that a header declares, whichever library has it. */
static bool is_of_user(struct declaration *global)
{
    if (global->location.count == 0 && dwarf_hasattr(&global->die, DW_AT_declaration) &&
        !symbols_find(global->binary, die_linkage_name(&global->die) ?: global->name, &(uint64_t){ 0 }))
        return false;
    return global->is_fortran || die_is_in_user_file(global->binary, &global->die);
}

/* C++ defines a variable outside its namespace or class, which only the mangled name then gives. */
static void add_variable(struct search *search, Dwarf_Die *die, const char *scope, GArray *declarations)
{
    if (search->name && (g_ascii_strcasecmp(dwarf_diename(die) ?: "", search->name) != 0 ||
                         (dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_const_value))))
        return;
    const char *symbol = die_linkage_name(die);
    const char *full = symbol && demangle_adds_scope(symbol) ? demangle(symbol) : "";
    const char *colons = g_strrstr(full, "::");
    g_autofree char *own_scope = colons ? g_strndup(full, colons - full) : NULL;
    Dwarf_Die unit;
    if (!scope && !own_scope && !dwarf_hasattr_integrate(die, DW_AT_external) &&
        dwarf_diecu(die, &unit, NULL, NULL))
        own_scope = g_path_get_basename(dwarf_diename(&unit) ?: "");
    guint count = declarations->len;
    declarations_add(declarations, search->binary, die, own_scope ?: scope, 0);
    if (declarations->len > count) {
        struct declaration *added = &g_array_index(declarations, struct declaration, count);
        added->is_saved = added->is_saved && is_of_user(added);
        if (declarations == search->statics && !declaration_is_static(added))
            g_array_set_size(declarations, count);
    }
}

static void add_children(struct search *search, Dwarf_Die *parent, const char *scope, int nesting);

static void add_module(struct search *search, Dwarf_Die *module, int nesting)
{
    if (!search->seen || g_hash_table_add(search->seen, module->addr))
        add_children(search, module, dwarf_diename(module), nesting + 1);
}

static void add_used_module(struct search *search, Dwarf_Die *use, int nesting)
{
    Dwarf_Die used;
    if (!search->seen || !die_reference(use, DW_AT_import, &used) || dwarf_tag(&used) != DW_TAG_module)
        return;
    Dwarf_Die *module = find_module(search->binary, dwarf_diename(&used));
    if (module)
        add_module(search, module, nesting);
}

static void add_child(struct search *search, Dwarf_Die *child, Dwarf_Die *parent, const char *scope,
                      int nesting)
{
    bool in_function = dwarf_tag(parent) == DW_TAG_subprogram;
    switch (dwarf_tag(child)) {
    case DW_TAG_variable:
    case DW_TAG_constant:
        if (!in_function || search->statics)
            add_variable(search, child, scope, in_function ? search->statics : search->globals);
        break;
    case DW_TAG_module:
        add_module(search, child, nesting);
        break;
    case DW_TAG_imported_module:
        add_used_module(search, child, nesting);
        break;
    case DW_TAG_namespace:
        if (!g_str_has_prefix(dwarf_diename(child) ?: "", "__") &&
            g_strcmp0(dwarf_diename(child), "std") != 0)
            add_children(search, child, dwarf_diename(child) ?: scope, nesting + 1);
        break;
    case DW_TAG_common_block:
        if (!in_function || search->name)
            add_children(search, child, dwarf_diename(child), nesting + 1);
        break;
    case DW_TAG_subprogram:
        if (search->name || die_is_fortran(child))
            add_children(search, child, dwarf_diename(child), nesting + 1);
        break;
    default:
        break;
    }
}

static void add_children(struct search *search, Dwarf_Die *parent, const char *scope, int nesting)
{
    if (nesting < MAX_DIE_NESTING)
        FOR_EACH_CHILD (child, parent)
            add_child(search, child, parent, scope, nesting);
}

/* A variable is declared in many places, and the definition may come after one of them. */
static void remove_repeats(GArray *declarations)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct declaration, declaration, declarations) {
        Dwarf_Die specification;
        if (die_reference(&declaration->die, DW_AT_specification, &specification))
            g_hash_table_insert(defined, specification.addr, (void *)declaration);
    }
    FOR_EACH (const struct declaration, declaration, declarations) {
        struct declaration *definition = g_hash_table_lookup(defined, declaration->die.addr);
        if (definition && declaration->scope && !die_linkage_name(&definition->die))
            definition->scope = declaration->scope;
    }
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint count = 0;
    FOR_EACH (const struct declaration, declaration, declarations) {
        char *key = g_strconcat(declaration->scope ?: "", " ", declaration->name, NULL);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, key));
        if (!position || declaration_is_static(declaration))
            g_array_index(declarations, struct declaration, (position = position ?: ++count) - 1) =
                *declaration;
        g_hash_table_insert(indexes, key, GUINT_TO_POINTER(position));
    }
    g_array_set_size(declarations, count);
}

GArray *globals_of_unit(struct binary *binary, Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(function, &unit, NULL, NULL))
        return NULL;
    GHashTable *known = binary_table(binary, "globals of units", (GDestroyNotify)g_array_unref);
    if (!g_hash_table_contains(known, unit.addr)) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        struct search search = { binary, .globals = declarations_new(), .seen = seen };
        add_children(&search, &unit, NULL, 0);
        remove_repeats(search.globals);
        g_hash_table_insert(known, unit.addr, search.globals);
    }
    return g_hash_table_lookup(known, unit.addr);
}

static void named_globals_free(void *data)
{
    struct named_globals *named = data;
    g_array_unref(named->globals);
    g_array_unref(named->statics);
    g_free(named);
}

const struct named_globals *globals_named(struct binary *binary, const char *name)
{
    GHashTable *known = binary_table(binary, "globals by name", named_globals_free);
    if (!g_hash_table_contains(known, name)) {
        struct search search = { binary, name, declarations_new(), declarations_new(), NULL };
        g_autoptr(GArray) units = list_units(binary);
        FOR_EACH (Dwarf_Die, unit, units)
            add_children(&search, unit, NULL, 0);
        remove_repeats(search.globals);
        remove_repeats(search.statics);
        struct named_globals named = { search.globals, search.statics };
        g_hash_table_insert(known, (void *)name, g_memdup2(&named, sizeof named));
    }
    return g_hash_table_lookup(known, name);
}
