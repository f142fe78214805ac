#include "collect/errors/traceback_origin.h"

#include "collect/errors/log_file.h"
#include "collect/errors/python_source.h"
#include "common/timed_file.h"

#include <sys/stat.h>

uint64_t traceback_source_mtime_ns(const char *path, uint64_t started_ns)
{
    struct stat status;
    if (*path != '/' || !timed_file_stat(path, &status, NULL) || !S_ISREG(status.st_mode) ||
        MAX(timespec_ns(status.st_mtim), timespec_ns(status.st_ctim)) > started_ns)
        return 0;
    return timespec_ns(status.st_mtim);
}

/* A subscript may have been taken for a launcher's prefix. */
static bool quotes(const struct traceback_frame *frame, const char *line)
{
    return !frame->statement || strstr(line, frame->statement) || strstr(line, "] ");
}

enum traceback_origin traceback_origin_of(const struct traceback *traceback, uint64_t started_ns)
{
    const struct traceback_frame *frame = &g_array_index(traceback->frames, struct traceback_frame, 0);
    if (g_strcmp0(frame->function, "_run_module_as_main") == 0)
        return ORIGIN_INTERPRETER;
    bool is_outermost = g_strcmp0(frame->function, "<module>") == 0;
    g_auto(GStrv) lines = python_source_read(frame->file, frame->line);
    if (!lines || !quotes(frame, lines[frame->line - 1]))
        return is_outermost && !(lines && traceback_source_mtime_ns(frame->file, started_ns))
                   ? ORIGIN_UNKNOWN
                   : ORIGIN_UNRELATED;
    g_autoptr(GString) handlers = python_source_handlers(lines, frame->line);
    if (handlers->len == 0)
        return is_outermost ? ORIGIN_INTERPRETER : ORIGIN_UNRELATED;
    bool prints = g_regex_match_simple("traceback|(print|format)_exc|exc_info|\\.exception\\(", handlers->str,
                                       G_REGEX_RAW, 0);
    if (prints && (strstr(handlers->str, "exit(") || strstr(handlers->str, "SystemExit")))
        return ORIGIN_EXITING_HANDLER;
    return is_outermost && (!prints || strstr(handlers->str, "raise")) ? ORIGIN_UNKNOWN : ORIGIN_UNRELATED;
}
