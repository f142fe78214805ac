#include "target/line_info.h"

#include "target/binary_private.h"
#include "target/demangle.h"
#include "target/fortran_call_line.h"
#include "target/symbols.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

struct unit_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die unit;
};

const char *line_info_symbol(struct code_address address)
{
    const char *symbol = address.binary ? symbols_function_at(address.binary, address.offset) : NULL;
    return symbol ? demangle(symbol) : NULL;
}

/* From the units themselves, because clang writes no .debug_aranges. */
static GArray *list_unit_ranges(Dwarf *dwarf)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range));
    struct unit_range range;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
            if (range.start > 1) /* the linker moves the ranges of code that it drops to 0 or 1 */
                g_array_append_val(ranges, range);
    }
    return ranges;
}

static Dwarf_Die *find_unit(struct binary *binary, Dwarf_Addr pc)
{
    if (!binary->unit_ranges)
        binary->unit_ranges = list_unit_ranges(binary->dwarf);
    for (size_t i = 0; i < binary->unit_ranges->len; i++) {
        struct unit_range *range = &g_array_index(binary->unit_ranges, struct unit_range, i);
        if (pc >= range->start && pc < range->end)
            return &range->unit;
    }
    return NULL;
}

static bool covers(Dwarf_Die *die, Dwarf_Addr pc)
{
    Dwarf_Addr start;
    return dwarf_haspc(die, pc) > 0 && (dwarf_lowpc(die, &start) != 0 || start != 0);
}

/* Appends the functions around `pc`, innermost first, and returns true once it has the real one. A nested
 * function's code lies outside its parent's, so the search cannot go by addresses alone. */
static bool find_functions(Dwarf_Die *parent, Dwarf_Addr pc, int nesting, GArray *functions)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (find_functions(&die, pc, nesting + 1, functions))
            return true;
        if (is_function && covers(&die, pc)) {
            g_array_append_val(functions, die);
            return tag == DW_TAG_subprogram;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *string_attribute(Dwarf_Die *die, int name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, int name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

static const char *function_name(Dwarf_Die *function, const char *symbol)
{
    const char *linkage_name = string_attribute(function, DW_AT_linkage_name) ?: symbol;
    const char *name = string_attribute(function, DW_AT_name);
    if (linkage_name && (!name || demangle_adds_scope(linkage_name)))
        return demangle(linkage_name);
    return name ? demangle(name) : NULL;
}

static struct source_location make_location(Dwarf_Die *unit, const char *file, Dwarf_Word line)
{
    if (!file || line == 0 || line > INT_MAX)
        return (struct source_location){ 0 };
    const char *directory = string_attribute(unit, DW_AT_comp_dir);
    bool joined = directory && g_path_is_absolute(directory) && !g_path_is_absolute(file);
    g_autofree char *path = joined ? g_canonicalize_filename(file, directory) : g_strdup(file);
    return (struct source_location){ .file = g_intern_string(path), .line = (int)line };
}

static struct source_location inlined_call_location(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    const char *file = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        file = dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file, SIZE_MAX), NULL, NULL);
    return make_location(unit, file, number_attribute(inlined, DW_AT_call_line, 0));
}

static void add_locations(struct code_address address, GArray *locations)
{
    struct binary *binary = address.binary;
    const char *symbol = symbols_function_at(binary, address.offset);
    bool has_dwarf = binary->owner != OWNER_SYSTEM && binary_dwarf(binary);
    Dwarf_Addr pc = address.offset - binary->dwarf_bias;
    Dwarf_Die *unit = has_dwarf ? find_unit(binary, pc) : NULL;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    struct source_location location = { 0 };
    if (unit) {
        Dwarf_Line *row = dwarf_getsrc_die(unit, pc);
        int line;
        if (dwarf_lineno(row, &line) == 0)
            location = make_location(unit, dwarf_linesrc(row, NULL, NULL), line);
        Dwarf_Die split = { 0 };
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        find_functions(split.addr ? &split : unit, pc, 0, functions);
    }
    for (size_t i = 0; i < functions->len; i++) {
        Dwarf_Die *function = &g_array_index(functions, Dwarf_Die, i);
        bool inlined = dwarf_tag(function) == DW_TAG_inlined_subroutine;
        location.function = function_name(function, inlined ? NULL : symbol);
        location.die = *function;
        location.line = i == 0 ? fortran_call_line(address, &location)
                               : fortran_inlined_call_line(binary, &location, dwarf_diename(function - 1));
        if (inlined) {
            g_array_append_val(locations, location);
            location = inlined_call_location(unit, function);
        }
    }
    if (!location.function && symbol)
        location.function = demangle(symbol);
    g_array_append_val(locations, location);
}

bool line_info_has_file(struct binary *binary, const char *file)
{
    Dwarf *dwarf = binary_dwarf(binary);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        Dwarf_Files *files;
        size_t count;
        if (dwarf_getsrcfiles(&die, &files, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++)
            if (g_strcmp0(make_location(&die, dwarf_filesrc(files, i, NULL, NULL), 1).file, file) == 0)
                return true;
    }
    return false;
}

const struct source_location *line_info_locations(struct code_address address, size_t *count_ret)
{
    static const struct source_location unknown;
    struct binary *binary = address.binary;
    if (!binary) {
        *count_ret = 1;
        return &unknown;
    }
    if (!binary->locations)
        binary->locations = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *locations = g_hash_table_lookup(binary->locations, (void *)address.offset);
    if (!locations) {
        locations = g_array_new(FALSE, FALSE, sizeof(struct source_location));
        add_locations(address, locations);
        g_hash_table_insert(binary->locations, (void *)address.offset, locations);
    }
    *count_ret = locations->len;
    return (const struct source_location *)locations->data;
}
