#include "target/fortran_source.h"

enum { MAX_STATEMENT_LINES = 256 };

static bool matches(const char *pattern, const char *line)
{
    return g_regex_match_simple(pattern, line, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool is_comment(const char *line)
{
    return strchr("!#\r", line[strspn(line, " \t")]) || (strchr("cC*", *line) && strchr(" -", line[1]));
}

/* Free form ends the line before with "&", and fixed form marks column 6. */
static bool continues(const char *before, const char *line)
{
    return (strchr(before, '&') && matches("&\\s*(!.*)?$", before)) ||
           (strspn(line, " ") == 5 && !g_ascii_isalpha(line[5]));
}

int fortran_last_line(const GPtrArray *source, int line)
{
    int last = line;
    for (int next = line + 1; next <= MIN((int)source->len, line + MAX_STATEMENT_LINES); next++) {
        if (is_comment(source->pdata[next - 1]))
            continue;
        if (!continues(source->pdata[last - 1], source->pdata[next - 1]))
            break;
        last = next;
    }
    return last;
}

bool fortran_ends_procedure(const char *line, int *interfaces)
{
    enum { OPEN = 1, CLOSE, END };
    static GRegex *pattern;
    pattern =
        pattern
            ?: g_regex_new("^\\s*(?:((?:abstract\\s+)?interface\\b(?!\\s*=))|(end\\s*interface)|"
                           "(end\\s*(?:subroutine|function|program|procedure|$|!)|contains\\s*(?:$|!)))",
                           G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int group = g_regex_match(pattern, line, 0, &match) ? g_match_info_get_match_count(match) - 1 : 0;
    *interfaces += (group == OPEN) - (group == CLOSE);
    return group == END && *interfaces == 0;
}

bool fortran_is_last_in_loop(const GPtrArray *source, int line)
{
    while (line < (int)source->len && is_comment(source->pdata[line]))
        line++;
    return line < (int)source->len && matches("^\\s*(end\\s*do\\b|\\d+\\s)", source->pdata[line]);
}

int fortran_enclosing_line(const GPtrArray *source, int first, int line)
{
    g_autoptr(GArray) open = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(int)), first);
    for (int at = first, last; at < line; at = last + 1) {
        const char *text = source->pdata[at - 1];
        last = fortran_last_line(source, at);
        bool is_if = strcasestr(source->pdata[last - 1], "then") &&
                     matches("^[^!]*\\bthen\\s*(!.*)?$", source->pdata[last - 1]);
        bool closes = (strcasestr(text, "end") || strcasestr(text, "else")) &&
                      matches("^[\\s\\d]*(end\\s*(if|do|select)\\b|else\\s*if\\b)", text);
        if (closes && open->len > 1)
            g_array_set_size(open, open->len - 1);
        if (is_if ||
            ((strcasestr(text, "do") || strcasestr(text, "select")) &&
             matches("^[\\s\\d]*(\\w+\\s*:\\s*)?(do\\b(?!\\s*=)|select\\s*(case|type|rank)\\b)", text)))
            g_array_append_val(open, at);
    }
    return g_array_index(open, int, open->len - 1);
}
