/* Fortran calls reach our C wrappers through MPI's bindings, whose return address says nothing about the
 * user's line. These stubs note that line on the way into the bindings. */
#include "mpir/recorder/fortran.h"

#include "mpir/recorder/next_symbol.h"
#include "mpir/recorder/threads.h"
#include "mpir/recorder/trampoline.h"

THREAD_LOCAL struct fortran_entry fortran_entry;

_Static_assert(sizeof(struct exported_symbol) == 24 && offsetof(struct exported_symbol, name) == 0,
               "as `stub` lays it out");

__attribute__((used)) void *route_fortran(void *first, void *second, void *site,
                                          struct exported_symbol *symbol)
{
    (void)first, (void)second;
    fortran_entry = (struct fortran_entry){ symbol->name, (uint64_t)site };
    if (threads_first.journal_owner == threads_self())
        threads_first.journal_owner = 0; /* the fast path would report the binding as the caller */
    return next_symbol_route(symbol, site).next;
}

/* mpi_wait_f08_ is a binding of MPI_Wait, and mpi_waitall_ is not. */
static bool is_binding_of(const char *binding, const char *call)
{
    enum { LOWER_CASE = 'a' - 'A' };
    while (*call && (*call | LOWER_CASE) == (*binding | LOWER_CASE))
        call++, binding++;
    return *call == '\0' && *binding == '_';
}

uint64_t fortran_take_site(const char *call)
{
    struct fortran_entry entry = fortran_entry;
    fortran_entry.name = NULL;
    return is_binding_of(entry.name, call) ? entry.site : 0;
}

/* The suffixes are those of mpif.h and `use mpi`, then of each MPI's `use mpi_f08`. */
// clang-format off
__asm__(".pushsection .text\n"
        "fortran_trampoline:\n"
        TRAMPOLINE_BODY(route_fortran)
        ".macro stub symbol\n"
        "    .pushsection .rodata\n"
        "    2: .asciz \"\\symbol\"\n"
        "    .popsection\n"
        "    .pushsection .data\n"
        "    .balign 8\n"
        "    1: .quad 2b, 0, 0\n"
        "    .popsection\n"
        "    .globl \\symbol\n"
        "    .type \\symbol, @function\n"
        "    \\symbol: endbr64\n"
        "    lea 1b(%rip), %r11\n"
        "    jmp fortran_trampoline\n"
        "    .size \\symbol, . - \\symbol\n"
        ".endm\n"
        ".macro stubs name\n"
        "    .irp suffix, _, _cptr_, _f08_, _f08_large_, _c_f08_, _f08ts_, _f08ts_large_, _c_f08ts_\n"
        "        stub mpi_\\name\\suffix\n"
        "    .endr\n"
        ".endm\n"
#include "mpir/recorder/fortran_names.inc"
        ".popsection\n");
// clang-format on
