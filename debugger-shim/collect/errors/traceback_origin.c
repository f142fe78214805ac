#include "collect/errors/traceback_origin.h"

#include "collect/errors/log_file.h"

#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };

uint64_t traceback_source_mtime_ns(const char *path, uint64_t started_ns)
{
    struct stat status;
    if (*path != '/' || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        MAX(timespec_ns(status.st_mtim), timespec_ns(status.st_ctim)) > started_ns)
        return 0;
    return timespec_ns(status.st_mtim);
}

static GStrv read_lines(const char *path)
{
    struct stat status;
    g_autoptr(GString) text = *path == '/' ? log_file_read_end(path, MAX_SOURCE_BYTES, &status) : NULL;
    return text && status.st_size <= MAX_SOURCE_BYTES ? g_strsplit(text->str, "\n", -1) : NULL;
}

/* Blank lines and comments count as deeply indented, so that they end no block. */
static size_t indent_of(const char *line)
{
    size_t indent = strspn(line, " \t");
    return strchr("#\r", line[indent]) ? SIZE_MAX : indent;
}

/* Appends the `except` clauses of the `try` statement that begins at `first`. */
static void add_handlers(char *const *first, GString *handlers)
{
    size_t indent = indent_of(*first);
    bool is_in_handler = false;
    for (char *const *line = first + 1; *line && indent_of(*line) >= indent; line++) {
        if (indent_of(*line) == indent) {
            is_in_handler = g_str_has_prefix(*line + indent, "except");
            if (!is_in_handler)
                return;
        }
        if (is_in_handler && indent_of(*line) != SIZE_MAX)
            g_string_append(handlers, *line);
    }
}

/* Returns the text of the handlers of all `try` statements around a line, within its function. */
static GString *handlers_around(char *const *lines, int index)
{
    enum { MAX_NESTING = 20 };
    GString *handlers = g_string_new(NULL);
    size_t indent = SIZE_MAX;
    for (int i = index, nesting = 0; i >= 0 && indent > 0 && nesting < MAX_NESTING; i--) {
        if (indent_of(lines[i]) >= indent)
            continue;
        indent = indent_of(lines[i]);
        nesting++;
        if (g_str_has_prefix(lines[i] + indent, "def "))
            break;
        if (g_str_has_prefix(lines[i] + indent, "try:"))
            add_handlers(lines + i, handlers);
    }
    return handlers;
}

static bool quotes(const struct traceback_frame *frame, const char *line)
{
    return !frame->statement || strstr(line, frame->statement);
}

enum traceback_origin traceback_origin_of(const struct traceback *traceback, uint64_t started_ns)
{
    const struct traceback_frame *frame = &g_array_index(traceback->frames, struct traceback_frame, 0);
    if (g_strcmp0(frame->function, "_run_module_as_main") == 0)
        return ORIGIN_INTERPRETER;
    bool is_outermost = g_strcmp0(frame->function, "<module>") == 0;
    g_auto(GStrv) lines = read_lines(frame->file);
    if (!lines || frame->line < 1 || (guint)frame->line > g_strv_length(lines) ||
        !quotes(frame, lines[frame->line - 1]))
        return is_outermost && !(lines && traceback_source_mtime_ns(frame->file, started_ns))
                   ? ORIGIN_UNKNOWN
                   : ORIGIN_UNRELATED;
    g_autoptr(GString) handlers = handlers_around(lines, frame->line - 1);
    if (handlers->len == 0)
        return is_outermost ? ORIGIN_INTERPRETER : ORIGIN_UNRELATED;
    bool prints = g_regex_match_simple("traceback|(print|format)_exc|exc_info|\\.exception\\(", handlers->str,
                                       G_REGEX_RAW, 0);
    if (prints && (strstr(handlers->str, "exit(") || strstr(handlers->str, "SystemExit")))
        return ORIGIN_EXITING_HANDLER;
    return is_outermost && (!prints || strstr(handlers->str, "raise")) ? ORIGIN_UNKNOWN : ORIGIN_UNRELATED;
}
