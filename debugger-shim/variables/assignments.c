#include "variables/assignments.h"

#include "target/fortran_source.h"

enum { MAX_LINES = 20000, MAX_STATEMENT_LINES = 16 };

/* Strings and comments are skipped, and so are the keyword arguments of a call. */
#define C_TEXT "\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*'|//.*|/\\*.*?(?:\\*/|$)"
#define C_ASSIGNMENT \
    "(?:" C_TEXT ")(*SKIP)(*F)|(?<![\\w.>])%s\\s*(?:(?:[-+*/%%&|^]|<<|>>)?=(?!=)|\\+\\+|--|\\{)|" \
    "(?:\\+\\+|--)\\s*%s(?![\\w.[]|->)"
#define FORTRAN_ASSIGNMENT \
    "(?:\"[^\"]*\"|'[^']*'|!.*)(*SKIP)(*F)|(?:^[\\s\\d]*|[);]\\s*|\\bdo[\\s\\d,]+)%s\\s*=(?![=>])"

static GRegex *pattern_for(const char *name, bool is_fortran)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autoptr(GString) spaced = g_string_new(escaped);
    g_string_replace(spaced, "%", "\\s*%\\s*", 0);
    g_autofree char *pattern = is_fortran ? g_strdup_printf(FORTRAN_ASSIGNMENT, spaced->str)
                                          : g_strdup_printf(C_ASSIGNMENT, spaced->str, spaced->str);
    return g_regex_new(pattern, G_REGEX_RAW | (is_fortran ? G_REGEX_CASELESS : 0), 0, NULL);
}

/* A C variable lasts to the brace that closes its block, and a parameter to that of the next block. */
static bool closes_block(const char *line, bool is_parameter, int *depth)
{
    static GRegex *text;
    text = text ?: g_regex_new(C_TEXT, G_REGEX_RAW, 0, NULL);
    g_autofree char *code =
        strpbrk(line, "{}") ? g_regex_replace_literal(text, line, -1, 0, "", 0, NULL) : NULL;
    for (const char *at = code ?: ""; *at; at++) {
        *depth += (*at == '{') - (*at == '}');
        if (*at == '}' && *depth < is_parameter)
            return true;
    }
    return false;
}

static int last_line_of(const GPtrArray *source, int first, bool is_fortran)
{
    if (is_fortran)
        return fortran_last_line(source, first);
    int line = first;
    while (line < MIN((int)source->len, first + MAX_STATEMENT_LINES) &&
           !strpbrk(source->pdata[line - 1], ";{"))
        line++;
    return line;
}

/* Looks through the variable's scope. */
static GArray *find(const GPtrArray *source, const struct declaration *declaration, const GRegex *pattern)
{
    Dwarf_Die die = declaration->die;
    int first = declaration->line, depth = 0;
    if (first < 1 || first > (int)source->len)
        return NULL;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct assignment));
    for (int line = first; pattern && line <= MIN((int)source->len, first + MAX_LINES); line++) {
        const char *text = source->pdata[line - 1];
        if (strcasestr(text, declaration->name) && g_regex_match(pattern, text, 0, NULL))
            g_array_append_vals(
                found, &(struct assignment){ line, last_line_of(source, line, declaration->is_fortran) }, 1);
        if (declaration->is_fortran ? fortran_ends_procedure(text, &depth)
                                    : closes_block(text, dwarf_tag(&die) == DW_TAG_formal_parameter, &depth))
            break;
    }
    return found;
}

GArray *assignments_find(const GPtrArray *source, const struct declaration *declaration, const char *name)
{
    g_autoptr(GRegex) pattern = pattern_for(name, declaration->is_fortran);
    return find(source, declaration, pattern);
}

bool assignments_take_address(const GPtrArray *source, const struct declaration *declaration)
{
    g_autofree char *name = g_regex_escape_string(declaration->name, -1);
    g_autofree char *text = g_strdup_printf("(?:^|[(,=?:]|\\*\\))\\s*&\\s*%s(?![\\w[]|->)", name);
    g_autoptr(GRegex) pattern = g_regex_new(text, G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) found = find(source, declaration, pattern);
    return found && found->len > 0;
}
