#include "common/colour.h"

#include <unistd.h>

bool colour_is_enabled(FILE *out, enum colour_choice choice)
{
    if (choice != COLOUR_AUTO)
        return choice == COLOUR_ALWAYS;
    const char *no_color = g_getenv("NO_COLOR") ?: "", *terminal = g_getenv("TERM") ?: "";
    return !*no_color && *terminal && !g_str_equal(terminal, "dumb") && isatty(fileno(out));
}

void colour_append(GString *line, enum colour_style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",  [STYLE_ERROR] = "1;31", [STYLE_WARNING] = "1;33",
        [STYLE_OK] = "1;32", [STYLE_HELP] = "1;36",  [STYLE_LOCATION] = "36"
    };
    if (style == STYLE_PLAIN || !*text)
        g_string_append(line, text);
    else
        g_string_append_printf(line, "\033[%sm%s\033[0m", codes[style], text);
}
