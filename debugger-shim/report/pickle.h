/* Says what is in a message that Python has pickled. It only lists values, and builds no object. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Returns "pickled 42" or "pickled object with 'step', 3", or NULL unless the bytes are the start of a pickle
 * of `total` bytes. The caller frees it. */
char *pickle_describe(GBytes *bytes, int64_t total);
