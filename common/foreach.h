/* Walks a GArray, which may be NULL, by pointer. The array must not grow meanwhile. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name
#define FOR_EACH(type, item, array) \
    for (type *item = (array) && (array)->len ? (type *)(array)->data : NULL, \
              *item##_end = item ? item + (array)->len : NULL; \
         item != item##_end; item++)

/* Walks the elements of a GPtrArray, which must not be NULL. */
#define FOR_EACH_PTR(type, item, array) \
    for (type * item, **item##_at = (type **)(array)->pdata, \
                      **item##_end = item##_at ? item##_at + (array)->len : NULL; \
         item##_at != item##_end && (item = *item##_at, TRUE); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)
