/* Walks a GArray, which may be NULL, by pointer. The array must not grow meanwhile. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name
#define FOR_EACH(type, item, array) \
    for (type *item = (array) && (array)->len ? (type *)(array)->data : NULL, \
              *item##_end = item ? item + (array)->len : NULL; \
         item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)
