/* Finds Python's tracebacks in the text of a job's log, where the lines of many ranks are mixed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { TRACEBACK_MAX_FRAMES = 256, TRACEBACK_MAX_KEPT = 1024 };

struct traceback_frame {
    char *file, *function;
    int line;
    char *statement; /* the first line of the source that it quotes, or NULL */
};

struct traceback {
    int rank; /* by the launcher's prefix on its lines, or -1 */
    char *name; /* NULL if no line could be recognised as its last */
    char *message; /* the first line of it, or NULL */
    GArray *frames; /* of struct traceback_frame, the outermost first; never empty */
    bool is_garbled; /* it is mixed with a different one, so only its first frame is known */
    bool follows_log_message; /* as that of logging.exception() does */
};

/* Returns an array of the last tracebacks, in the order of their ends. Of a chain of exceptions it has only
 * the last, and it has nothing from before a launcher's message about the end of a job. */
GArray *tracebacks_parse(const char *text, size_t size);
