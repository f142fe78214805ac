/* gfortran gives a call no line of its own if its arguments need no code and one of them is intent(out). The
 * call then has that of the enclosing `subroutine` or `if`, or the last one of its loop. That is true of many
 * calls of MPI, so the source must tell. */
#pragma once

#include "target/line_info.h"

/* Both return the line of the call, or 0 if `caller->line` may be wrong and nothing shows the right one. */
int fortran_call_line(struct code_address call, const struct source_location *caller);
int fortran_inlined_call_line(struct binary *binary, const struct source_location *caller,
                              const char *callee);
