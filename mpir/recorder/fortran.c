/* Fortran calls reach our C wrappers through MPI's bindings, whose return address says nothing about the
 * user's line. These stubs note that line on the way into the bindings. */
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/trampoline.h"

struct binding {
    void *_Atomic next;
    char name[];
};

__attribute__((used)) void *route_fortran(word first, word second, uint64_t site, struct binding *binding)
{
    (void)first, (void)second;
    intercept_fortran_site = site;
    if (!binding->next)
        binding->next = intercept_find_next(binding->name);
    return binding->next;
}

/* The suffixes are those of mpif.h and `use mpi`, then of each MPI's `use mpi_f08`. */
__asm__(".pushsection .text\n"
        "fortran_trampoline:\n" TRAMPOLINE_BODY(
            route_fortran) ".macro stub symbol\n"
                           ".pushsection .data\n"
                           ".balign 8\n"
                           "1: .quad 0\n"
                           ".asciz \"\\symbol\"\n"
                           ".popsection\n"
                           ".globl \\symbol\n"
                           ".type \\symbol, @function\n"
                           "\\symbol: endbr64\n"
                           "lea 1b(%rip), %r11\n"
                           "jmp fortran_trampoline\n"
                           ".size \\symbol, . - \\symbol\n"
                           ".endm\n"
                           ".macro stubs name\n"
                           ".irp suffix, _, _f08_, _f08ts_, _f08ts_large_, _c_f08ts_\n"
                           "stub mpi_\\name\\suffix\n"
                           ".endr\n"
                           ".endm\n"
#include "mpir/recorder/fortran_names.inc"
                           ".popsection\n");
