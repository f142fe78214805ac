#include "collect/errors/python_source.h"

#include "common/timed_file.h"

#include <stdint.h>

enum { MAX_SOURCE_BYTES = 1 << 20, MAX_NESTING = 20 };

GStrv python_source_read(const char *path, int line)
{
    struct stat status;
    g_autoptr(GString) text = *path == '/' ? timed_file_read_end(path, MAX_SOURCE_BYTES, &status) : NULL;
    g_auto(GStrv) lines = text && status.st_size <= MAX_SOURCE_BYTES ? g_strsplit(text->str, "\n", -1) : NULL;
    return lines && line >= 1 && (guint)line <= g_strv_length(lines) ? g_steal_pointer(&lines) : NULL;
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
            g_string_append_printf(handlers, "%s\n", *line);
    }
}

static bool begins_with(const char *line, const char *keyword)
{
    return g_str_has_prefix(line + strspn(line, " \t"), keyword);
}

/* Returns the index of the line that opens the block around another, or -1 at the top of a function or file.
 */
static int opener_of(char *const *lines, int index)
{
    size_t indent = indent_of(lines[index]);
    while (index >= 0 && indent_of(lines[index]) >= indent)
        index--;
    return index >= 0 && !begins_with(lines[index], "def ") ? index : -1;
}

GString *python_source_handlers(char *const *lines, int line)
{
    GString *handlers = g_string_new(NULL);
    for (int i = line - 1, nesting = 0; i >= 0 && nesting < MAX_NESTING; i = opener_of(lines, i), nesting++)
        if (begins_with(lines[i], "try:"))
            add_handlers(lines + i, handlers);
    return handlers;
}

/* Returns the built-in class between this one and Exception, if it is a common one. */
static const char *base_of(const char *name)
{
    static const char *const bases[][2] = {
        { "LookupError", "KeyError IndexError" },
        { "ArithmeticError", "ZeroDivisionError OverflowError FloatingPointError" },
        { "OSError|IOError",
          "FileNotFoundError FileExistsError PermissionError IsADirectoryError "
          "NotADirectoryError TimeoutError BrokenPipeError ConnectionRefusedError OSError" },
        { "ValueError", "UnicodeDecodeError UnicodeEncodeError JSONDecodeError" },
        { "RuntimeError", "NotImplementedError RecursionError" },
        { "ImportError", "ModuleNotFoundError" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        g_auto(GStrv) derived = g_strsplit(bases[i][1], " ", -1);
        if (g_strv_contains((const char *const *)derived, name))
            return bases[i][0];
    }
    return name;
}

bool python_source_catches(const char *handlers, const char *exception)
{
    const char *dot = exception ? strrchr(exception, '.') : NULL;
    g_autofree char *name = g_regex_escape_string(dot ? dot + 1 : exception ?: "Exception", -1);
    g_autofree char *pattern =
        g_strdup_printf("^\\s*except\\s*(:|\\b[^:#]*\\b(BaseException|%s|%s|%s)\\b)", name, base_of(name),
                        g_str_equal(name, "KeyboardInterrupt") ? name : "(?<!\\.)Exception");
    return g_regex_match_simple(pattern, handlers, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool python_source_is_in_with(char *const *lines, int line)
{
    int i = opener_of(lines, line - 1);
    while (i >= 0 && !begins_with(lines[i], "with "))
        i = opener_of(lines, i);
    return i >= 0;
}

bool python_source_is_cleanup(char *const *lines, int line)
{
    int i = line - 1;
    while (i >= 0 && !begins_with(lines[i], "finally:") && !begins_with(lines[i], "except"))
        i = opener_of(lines, i);
    return i >= 0 ? begins_with(lines[i], "finally:") : begins_with(lines[line - 1], "with ");
}
