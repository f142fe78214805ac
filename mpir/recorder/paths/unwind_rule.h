/* Reduces the unwind instructions for a return address to one of the few rules that compilers use. */
#pragma once

#include "mpir/path_protocol.h"

/* Returns a node that lacks only its parent. */
struct path_node unwind_rule_for(uintptr_t return_address);
