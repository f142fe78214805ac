/* Works out who printed a traceback: the interpreter as it gave up, or the program's own handler. The text is
 * the same, so this looks at the source of the outermost frame, where any handler must be. */
#pragma once

#include "collect/errors/traceback.h"

#include <stdint.h>

enum traceback_origin {
    ORIGIN_UNRELATED, /* the program printed it and went on, or it is from another version of the source */
    ORIGIN_UNKNOWN,
    ORIGIN_EXITING_HANDLER, /* an `except` clause that exits */
    ORIGIN_INTERPRETER,
};

/* `started_ns` is when the job started, in ns since 1970, or 0 if that is unknown. */
enum traceback_origin traceback_origin_of(const struct traceback *traceback, uint64_t started_ns);
