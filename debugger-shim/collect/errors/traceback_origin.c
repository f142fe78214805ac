#include "collect/errors/traceback_origin.h"

#include "collect/errors/python_source.h"
#include "common/timed_file.h"

#include <sys/stat.h>

static bool is_unchanged(const char *path, uint64_t started_ns)
{
    struct stat status;
    return timed_file_stat(path, &status, NULL) && timed_file_changed_ns(&status) <= started_ns;
}

/* A subscript may have been taken for a launcher's prefix. */
static bool quotes(const struct traceback_frame *frame, const char *line)
{
    return !frame->statement || strstr(line, frame->statement) || strstr(line, "] ");
}

static bool matches(const char *pattern, const GString *text)
{
    return g_regex_match_simple(pattern, text->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Only a bare `raise` lets a caught exception go on with the same outermost line. */
static enum traceback_origin origin_by_handlers(const struct traceback *traceback, const GString *handlers,
                                                enum traceback_origin if_unsure)
{
    bool prints = matches("traceback|(print|format)_exc|exc_info|\\.exception\\(", handlers);
    if (prints && matches("exit\\(|SystemExit", handlers))
        return ORIGIN_EXITING_HANDLER;
    bool was_caught = prints || python_source_catches(handlers->str, traceback->name);
    return was_caught && !matches("\\braise\\s*(#|$)", handlers) ? ORIGIN_UNRELATED : if_unsure;
}

enum traceback_origin traceback_origin_of(const struct traceback *traceback, uint64_t started_ns)
{
    const struct traceback_frame *frame = &g_array_index(traceback->frames, struct traceback_frame, 0);
    if (g_strcmp0(frame->function, "_run_module_as_main") == 0)
        return ORIGIN_INTERPRETER;
    bool is_outermost = g_strcmp0(frame->function, "<module>") == 0;
    enum traceback_origin if_unsure =
        is_outermost && !traceback->follows_log_message ? ORIGIN_UNKNOWN : ORIGIN_UNRELATED;
    g_auto(GStrv) lines = python_source_read(frame->file, frame->line);
    if (!lines || !quotes(frame, lines[frame->line - 1]))
        return lines && is_unchanged(frame->file, started_ns) ? ORIGIN_UNRELATED : if_unsure;
    g_autoptr(GString) handlers = python_source_handlers(lines, frame->line);
    if (handlers->len > 0)
        return origin_by_handlers(traceback, handlers, if_unsure);
    /* A context manager may log an exception and swallow it. */
    bool was_logged = traceback->follows_log_message && python_source_is_in_with(lines, frame->line);
    return is_outermost && !was_logged ? ORIGIN_INTERPRETER : ORIGIN_UNRELATED;
}
