#include "variables/declaration.h"

#include "variables/scalar.h"

GArray *declarations_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct declaration));
}

static bool is_constant(Dwarf_Die *variable)
{
    Dwarf_Die type;
    return dwarf_tag(variable) == DW_TAG_constant ||
           (dwarf_hasattr_integrate(variable, DW_AT_const_value) && dwarf_tag(variable) == DW_TAG_variable &&
            die_reference(variable, DW_AT_type, &type) && dwarf_tag(&type) == DW_TAG_const_type);
}

/* mpif.h puts its own variables into the user's functions. */
static bool is_worth_saving(struct declaration *declaration)
{
    Dwarf_Die type = declaration->type;
    int tag = dwarf_tag(&type);
    if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
        type = die_type(&type);
    return scalar_kind(&type) != VARIABLE_OTHER && !die_is_handle(&declaration->die) &&
           !is_constant(&declaration->die) && !g_str_has_prefix(declaration->name, "__") &&
           !(declaration->is_fortran && declaration->scope && g_str_has_prefix(declaration->scope, "mpi") &&
             g_str_has_prefix(declaration->name, "mpi_"));
}

/* gfortran also calls an array argument artificial, if it makes a second variable for it. */
static bool is_made_by_compiler(Dwarf_Die *die, const char *name)
{
    return dwarf_hasattr_integrate(die, DW_AT_artificial) &&
           !(dwarf_tag(die) == DW_TAG_formal_parameter && g_ascii_isalpha(*name));
}

void declarations_add(GArray *declarations, struct binary *binary, Dwarf_Die *die, const char *scope,
                      Dwarf_Addr pc)
{
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter && tag != DW_TAG_constant)
        return;
    const char *name = dwarf_diename(die);
    if (!name || is_made_by_compiler(die, name))
        return;
    struct declaration declaration = { .die = *die,
                                       .type = die_type(die),
                                       .binary = binary,
                                       .name = g_intern_string(name),
                                       .scope = g_intern_string(scope),
                                       .line = (int)MIN(die_number(die, DW_AT_decl_line, 0), INT_MAX),
                                       .location = die_expression(die, DW_AT_location, pc),
                                       .is_fortran = die_is_fortran(die) };
    declaration.is_saved = is_worth_saving(&declaration);
    g_array_append_val(declarations, declaration);
}

bool declaration_is_thread_local(const struct declaration *declaration)
{
    const struct dwarf_expression *location = &declaration->location;
    return location->count > 1 && (location->ops[1].atom == DW_OP_form_tls_address ||
                                   location->ops[1].atom == DW_OP_GNU_push_tls_address);
}

bool declaration_is_static(const struct declaration *declaration)
{
    const struct dwarf_expression *location = &declaration->location;
    int first = location->count > 0 ? location->ops[0].atom : 0;
    return first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_GNU_addr_index ||
           declaration_is_thread_local(declaration);
}
