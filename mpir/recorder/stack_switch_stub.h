/* Defines the exported function of an MPI call, which runs the call's wrapper on the recorder's own stack. */
#pragma once

#include "mpir/recorder/private_stack.h"

/* The code of all entry points lies between these addresses. */
extern HIDDEN const char entry_points_start[], entry_points_end[];

/* `wrapper` takes the six arguments that came in registers, and the frame. */
#define ENTRY_POINT(symbol, wrapper) __asm__("entry_point " #symbol ", " #wrapper "\n");

/* Calls `next` as the program would have: at the same depth of the same stack, and with the same registers.
 * Arguments past the sixth are those on that stack. */
int entry_point_forward(word a, word b, word c, word d, word e, word f, struct entry_frame *frame,
                        void *next);

/* The exception is %rbx, which is borrowed. After the call, these two find the stack words where MPI has
 * pushed it, and write the program's value there. `places` has a bit for each word. */
uint32_t entry_point_find_rbx(const struct entry_frame *frame);
void entry_point_put_back_rbx(const struct entry_frame *frame, uint64_t places);
