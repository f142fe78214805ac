#include "target/fortran_call_line.h"

#include "target/binary_private.h"
#include "target/callee.h"
#include "target/demangle.h"

#include <dwarf.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 16 << 20, MAX_FUNCTION_BYTES = 1 << 20, STATEMENT_LINES = 8 };

static const char *producer_of(Dwarf_Die function)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(dwarf_diecu(&function, &unit, NULL, NULL), DW_AT_producer, &attribute))
               ?: "";
}

static bool is_at_procedure_statement(const struct source_location *caller)
{
    Dwarf_Die function = caller->die;
    int line;
    return caller->file && function.addr && dwarf_decl_line(&function, &line) == 0 && line == caller->line &&
           g_str_has_prefix(producer_of(function), "GNU Fortran");
}

/* The producer lists the compiler's options, unless it was told not to. */
static bool is_unoptimized(Dwarf_Die function)
{
    const char *producer = producer_of(function), *level = g_strrstr(producer, " -O");
    return level ? level[strlen(" -O")] == '0' : strstr(producer, " -g") != NULL;
}

/* Returns NULL for a file that may have changed since the binary was built. */
static char **read_lines(const struct binary *binary, const char *path)
{
    struct stat status;
    g_autofree char *text = NULL;
    if (!g_path_is_absolute(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0 || status.st_size > LARGEST_FILE ||
        status.st_ctim.tv_sec * UINT64_C(1000000000) + status.st_ctim.tv_nsec > binary_mtime_ns(binary) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    return g_strsplit(text, "\n", -1);
}

/* The symbol of a generic procedure, such as mpi_wait_f08_ or sum_r8, begins with the name in the source. */
static bool may_name(const char *written, const char *callee)
{
    const char *colon = strrchr(callee, ':'), *name = colon ? colon + 1 : callee;
    size_t length = strlen(written);
    return g_ascii_strncasecmp(name, written, length) == 0 && (name[length] == '\0' || name[length] == '_');
}

/* Returns the lines of the caller's statements that call `callee`, in order. */
static GArray *find_statements(const struct binary *binary, const struct source_location *caller,
                               const char *callee)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(int));
    g_auto(GStrv) lines = read_lines(binary, caller->file);
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\s*(?:(?<open>(?:abstract\\s+)?interface\\b(?!\\s*=))|(?<close>end\\s*interface)|"
                    "(?<end>end\\s*(?:subroutine|function|program|procedure|$|!)|contains\\s*(?:$|!)))|"
                    "^(?![c*]\\s)[^!'\"]*\\bcall\\s+(?:\\w+%)*(?<name>\\w+)",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    enum { OPEN = 1, CLOSE, END, NAME }; /* Only one group matches, so it is the last. */
    int count = lines ? (int)g_strv_length(lines) : 0, interfaces = 0;
    for (int line = caller->line + 1; lines && line <= count; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, lines[line - 1], 0, &match))
            continue;
        int group = g_match_info_get_match_count(match) - 1;
        g_autofree char *name = g_match_info_fetch(match, group);
        interfaces += (group == OPEN) - (group == CLOSE);
        if (group == END && interfaces == 0)
            break;
        if (group == NAME && may_name(name, callee))
            g_array_append_val(found, line);
    }
    return found;
}

/* A call that has its line has the last one of its statement. */
static void remove_statement(GArray *statements, int last_line)
{
    for (guint i = statements->len; i-- > 0;) {
        int line = g_array_index(statements, int, i);
        if (line <= last_line && last_line - line <= STATEMENT_LINES) {
            g_array_remove_index(statements, i);
            return;
        }
    }
}

static int line_at(Dwarf_Die *function, Dwarf_Addr pc)
{
    Dwarf_Die unit;
    int line;
    return dwarf_lineno(dwarf_getsrc_die(dwarf_diecu(function, &unit, NULL, NULL), pc), &line) == 0 ? line
                                                                                                    : 0;
}

/* The calls of this callee that lack a line must be as many as the statements that lack a call. Only in
 * unoptimized code are they in the same order. */
int fortran_call_line(struct code_address call, const struct source_location *caller)
{
    const char *callee = is_at_procedure_statement(caller) ? callee_of(call).name : NULL;
    if (!callee)
        return caller->line;
    g_autoptr(GArray) statements = find_statements(call.binary, caller, demangle(callee));
    Dwarf_Die function = caller->die;
    uint64_t target = callee_address(call), bias = call.binary->dwarf_bias, budget = MAX_FUNCTION_BYTES;
    guint count = 0, position = 0;
    Dwarf_Addr base, pc, end;
    for (ptrdiff_t at = 0; statements->len > 0 && (at = dwarf_ranges(&function, at, &base, &pc, &end)) > 0;) {
        for (; pc < end; pc++) {
            if (budget-- == 0)
                return caller->line;
            if (callee_address((struct code_address){ call.binary, pc + bias }) != target)
                continue;
            int line = line_at(&function, pc);
            if (line != caller->line)
                remove_statement(statements, line);
            count += line == caller->line;
            position += line == caller->line && pc + bias < call.offset;
        }
    }
    bool is_certain =
        count == statements->len && position < count && (count == 1 || is_unoptimized(function));
    return is_certain ? g_array_index(statements, int, position) : caller->line;
}

int fortran_inlined_call_line(struct binary *binary, const struct source_location *caller, const char *callee)
{
    if (!callee || !is_at_procedure_statement(caller))
        return caller->line;
    g_autoptr(GArray) statements = find_statements(binary, caller, callee);
    return statements->len == 1 ? g_array_index(statements, int, 0) : caller->line;
}
