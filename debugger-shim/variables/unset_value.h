/* Guesses whether a variable has been given a value yet. DWARF does not say, and what is left over in a frame
 * differs between ranks for no reason. */
#pragma once

#include "variables/object.h"

bool unset_value_is_likely(struct declaration *declaration, struct object object);

/* For a scalar in a struct, only the value can tell. */
bool unset_member_is_likely(struct object member);
