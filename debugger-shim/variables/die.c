#include "variables/die.h"

uint64_t die_number(Dwarf_Die *die, int attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number : otherwise;
}

bool die_reference(Dwarf_Die *die, int attribute, Dwarf_Die *ret)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), ret);
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &found)
                                ?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &found));
}

Dwarf_Die die_type(Dwarf_Die *die)
{
    Dwarf_Die type;
    if (!die_reference(die, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0)
        return (Dwarf_Die){ 0 };
    die_reference(&type, DW_AT_signature, &type);
    return type;
}

bool die_is_fortran(Dwarf_Die *die)
{
    enum { LANG_FORTRAN18 = 0x2d }; /* which older versions of dwarf.h lack */
    /* After link-time optimization, only the origin's unit has the source's language. */
    Dwarf_Die origin = *die, unit;
    die_reference(die, DW_AT_abstract_origin, &origin);
    int language = origin.cu && dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08 || language == LANG_FORTRAN18;
}

struct dwarf_expression die_expression(Dwarf_Die *die, int attribute, Dwarf_Addr pc)
{
    struct dwarf_expression expression = { 0 };
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_attr(die, attribute, &expression.attribute) &&
        dwarf_getlocation_addr(&expression.attribute, pc, &ops, &count, 1) == 1) {
        expression.ops = ops;
        expression.count = count;
    }
    return expression;
}
