#include "variables/die.h"

#include "snapshot/stack.h"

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

/* dwarf_decl_file() aborts on split DWARF in some versions of libdw. */
static const char *declaring_file(Dwarf_Die variable)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    die_reference(&variable, DW_AT_abstract_origin, &variable);
    return dwarf_diecu(&variable, &unit, NULL, NULL) && dwarf_getsrcfiles(&unit, &files, NULL) == 0
               ? dwarf_filesrc(files, die_number(&variable, DW_AT_decl_file, SIZE_MAX), NULL, NULL)
               : NULL;
}

bool die_is_in_user_file(struct binary *binary, Dwarf_Die *die)
{
    struct location place = { .file = g_intern_string(declaring_file(*die)),
                              .module = binary_path(binary),
                              .owner = OWNER_PROGRAM };
    return !place.file || location_is_user_line(&place);
}

bool die_is_handle(Dwarf_Die *variable)
{
    static const char *const names[] = {
        "MPI_Comm", "MPI_Datatype", "MPI_Errhandler", "MPI_Fint", "MPI_Group",      "MPI_Info", "MPI_Message",
        "MPI_Op",   "MPI_Request",  "MPI_Session",    "MPI_Win",  "PetscErrorCode", "herr_t",   "hid_t",
        "pid_t",    "pthread_t",    "time_t",         "clock_t",  "uintptr_t",      "intptr_t", NULL
    };
    Dwarf_Die type = *variable;
    for (int i = 0; i < MAX_DIE_NESTING && die_reference(&type, DW_AT_type, &type); i++)
        if (g_strv_contains(names, dwarf_diename(&type) ?: ""))
            return true;
    return false;
}
