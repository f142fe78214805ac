/* Optimized code forgets the address of an argument once it has used it. The caller's DWARF may still have
 * it. */
#pragma once

#include "target/dwarf_expression.h"

/* The context must be that of a struct stack_frame. */
bool entry_value_find(const struct dwarf_context *context, uint64_t number, uint64_t *ret);
