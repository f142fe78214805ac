/* Writes any object as one short line. Long strings, arrays and structs are cut, and end in "...". */
#pragma once

#include "variables/array.h"

/* These set the variable's kind and value. */
void format_object(struct object object, struct variable *variable);
void format_array(const struct array *array, struct variable *variable);
