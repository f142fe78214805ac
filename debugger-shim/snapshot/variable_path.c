#include "snapshot/variable_path.h"

#include "common/error.h"

#include <stdbool.h>

enum { MAX_PATH_BYTES = 512 };

static const char *intern_part(const char *start, const char *end)
{
    g_autofree char *part = g_strndup(start, end - start);
    return g_intern_string(part);
}

static bool skip(const char **at, const char *text)
{
    bool found = g_str_has_prefix(*at, text);
    *at += found ? strlen(text) : 0;
    return found;
}

static const char *parse_identifier(const char **at)
{
    const char *start = *at;
    while (g_ascii_isalnum(**at) || **at == '_' || **at == '$' || (**at & 0x80))
        ++*at;
    return *at > start && !g_ascii_isdigit(*start) ? intern_part(start, *at) : NULL;
}

static bool parse_indexes(const char **at, const char *closing, GArray *steps)
{
    do {
        char *end;
        errno = 0;
        struct path_step step = { STEP_INDEX, .index = g_ascii_strtoll(*at, &end, 10) };
        if (end == *at || errno != 0)
            return false;
        g_array_append_val(steps, step);
        *at = end + strspn(end, " ");
    } while (skip(at, ","));
    return skip(at, closing);
}

static bool parse_step(const char **at, GArray *steps)
{
    if (skip(at, "["))
        return parse_indexes(at, "]", steps);
    if (skip(at, "("))
        return parse_indexes(at, ")", steps);
    if (!skip(at, ".") && !skip(at, "%") && !skip(at, "->"))
        return false;
    struct path_step step = { STEP_MEMBER, .member = parse_identifier(at) };
    g_array_append_val(steps, step);
    return step.member;
}

static bool parse(struct variable_path *path)
{
    size_t stars = strspn(path->text, "*");
    const char *at = path->text + stars, *colons = g_strrstr(at, "::");
    if (colons) {
        path->scope = intern_part(at, colons);
        at = colons + 2;
    }
    path->name = parse_identifier(&at);
    while (path->name && *at)
        if (!parse_step(&at, path->steps))
            return false;
    while (stars-- > 0)
        g_array_append_vals(path->steps, &(struct path_step){ .kind = STEP_DEREFERENCE }, 1);
    return path->name;
}

struct variable_path *variable_path_parse(const char *text, GError **error)
{
    struct variable_path *path = g_new0(struct variable_path, 1);
    path->text = g_intern_string(text);
    path->steps = g_array_new(FALSE, FALSE, sizeof(struct path_step));
    if (strlen(text) <= MAX_PATH_BYTES && parse(path))
        return path;
    variable_path_free(path);
    g_set_error(
        error, MPIWHY_ERROR, ERROR_USAGE,
        "'%.80s' is not the name of a variable; write one such as step, solver::dt, grid.nx or 'x[3]'", text);
    return NULL;
}

void variable_path_free(struct variable_path *path)
{
    g_array_unref(path->steps);
    g_free(path);
}

gboolean variable_path_matches(const struct variable_path *path, const char *scope, const char *name,
                               gboolean ignores_case)
{
    int (*compare)(const char *, const char *) = ignores_case ? g_ascii_strcasecmp : strcmp;
    if (!name || compare(path->name, name) != 0)
        return FALSE;
    if (!path->scope || !*path->scope)
        return TRUE;
    size_t length = scope ? strlen(scope) : 0, wanted = strlen(path->scope);
    const char *tail = length >= wanted ? scope + length - wanted : NULL;
    return tail && compare(tail, path->scope) == 0 && (tail == scope || tail[-1] == ':' || tail[-1] == '.');
}
