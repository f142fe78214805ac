/* gfortran gives a call the line of the enclosing `subroutine` or `program` statement if its arguments need
 * no code and one of them is intent(out). That is true of many calls of MPI, so the source must tell. */
#pragma once

#include "target/line_info.h"

/* Both return the line of the call, or `caller->line` if that is right or nothing shows a better one. */
int fortran_call_line(struct code_address call, const struct source_location *caller);
int fortran_inlined_call_line(struct binary *binary, const struct source_location *caller,
                              const char *callee);
