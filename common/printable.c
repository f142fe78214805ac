#include "common/printable.h"

#include <errno.h>
#include <stdio.h>

char *printable_copy(const char *raw)
{
    const char *plain_end = raw;
    while (g_ascii_isprint(*plain_end))
        plain_end++;
    if (!*plain_end)
        return g_strdup(raw);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    GString *text = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isprint(character))
            g_string_append_unichar(text, character);
        else
            g_string_append_printf(text, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(text, FALSE);
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable_copy(message);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}
