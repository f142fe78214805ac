#include "variables/doubtful_location.h"

enum { MAX_LOCATIONS = 256 };

static bool has_entry_value(const Dwarf_Op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ops[i].atom == DW_OP_entry_value || ops[i].atom == DW_OP_GNU_entry_value)
            return true;
    return false;
}

static bool has_entry_value_anywhere(Dwarf_Attribute attribute)
{
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    ptrdiff_t at = 0;
    for (int i = 0; i < MAX_LOCATIONS &&
                    (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;
         i++)
        if (has_entry_value(ops, count))
            return true;
    return false;
}

/* Whether the value comes from registers and constants alone. */
static bool is_computed(const struct dwarf_expression *location)
{
    bool is_value = false;
    for (const Dwarf_Op *op = location->ops; op < location->ops + location->count; op++) {
        if (op->atom == DW_OP_deref || op->atom == DW_OP_deref_size)
            return false;
        is_value |= op->atom == DW_OP_stack_value;
    }
    return is_value;
}

/* gcc can take an inlined function's lost argument from the register in which its own copy would get it, and
 * then works out other locations from that. It also says that an argument still has its first value after a
 * store through its address. So that value is trusted only for a reference, which cannot change. */
static bool has_gcc_fault(const struct declaration *declaration, Dwarf_Die *function)
{
    const struct dwarf_expression *location = &declaration->location;
    if (dwarf_tag(function) == DW_TAG_inlined_subroutine && dwarf_hasattr_integrate(function, DW_AT_external))
        return has_entry_value_anywhere(location->attribute);
    Dwarf_Die type = declaration->type;
    return has_entry_value(location->ops, location->count) && is_computed(location) &&
           dwarf_tag(&type) != DW_TAG_reference_type && !g_str_equal(declaration->name, "this");
}

/* clang can compute with the address of a spilled value in place of the value, and can fail to extend the
 * sign of a negative constant. */
static bool has_clang_fault(const struct declaration *declaration)
{
    const struct dwarf_expression *location = &declaration->location;
    Dwarf_Die type = declaration->type;
    if (dwarf_tag(&type) != DW_TAG_base_type || !is_computed(location))
        return false;
    for (const Dwarf_Op *op = location->ops; op + 1 < location->ops + location->count; op++) {
        bool is_constant =
            op->atom == DW_OP_consts || op->atom == DW_OP_constu || op->atom == DW_OP_plus_uconst;
        if (op->atom == DW_OP_breg0 + REGISTER_SP || op->atom == DW_OP_fbreg ||
            (is_constant && op->number >> 31 == 1 && op[1].atom != DW_OP_and && dwarf_bytesize(&type) > 4))
            return true;
    }
    return false;
}

bool location_is_doubtful(const struct declaration *declaration, Dwarf_Die *function)
{
    return declaration->location.count > 0 &&
           (has_gcc_fault(declaration, function) || has_clang_fault(declaration));
}
