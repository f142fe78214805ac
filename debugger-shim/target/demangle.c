#include "target/demangle.h"

#include <glib.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static void cut_parameters(char *name)
{
    char *close = strrchr(name, ')');
    int depth = 0;
    for (size_t i = close ? close - name : 0; i > 0; i--) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (depth == 0) {
            name[i] = '\0';
            return;
        }
    }
}

/* Only a template's mangled name has a return type. An operator's name may contain spaces and unpaired
 * brackets. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && !(depth == 0 && g_str_has_prefix(at, "operator")); at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (*at == ' ' && depth == 0 && !g_str_has_prefix(at, " const::"))
            start = at + 1;
    }
    return start;
}

static const char *module_separator(const char *symbol)
{
    return g_str_has_prefix(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
}

bool demangle_adds_scope(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || module_separator(symbol);
}

const char *demangle(const char *symbol)
{
    g_autofree char *name = g_strndup(symbol, 1 + strcspn(symbol + (*symbol != '\0'), ".@"));
    if (g_str_equal(name, "MAIN__"))
        return g_intern_static_string("MAIN");
    const char *separator = module_separator(name);
    if (separator) {
        g_autofree char *scoped =
            g_strdup_printf("%.*s::%s", (int)(separator - name - 2), name + 2, separator + strlen("_MOD_"));
        return g_intern_string(scoped);
    }
    int status;
    g_autofree char *full = g_str_has_prefix(name, "_Z") ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
    if (!full)
        return g_intern_string(name);
    cut_parameters(full);
    return g_intern_string(skip_return_type(full));
}
