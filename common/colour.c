#include "common/colour.h"

#include <unistd.h>

bool colour_suits(FILE *out, enum colour_choice choice)
{
    if (choice != COLOUR_AUTO)
        return choice == COLOUR_ALWAYS;
    const char *refusal = g_getenv("NO_COLOR") ?: "", *terminal = g_getenv("TERM") ?: "";
    return !*refusal && *terminal && !g_str_equal(terminal, "dumb") && isatty(fileno(out));
}

void colour_append(GString *line, enum tone tone, const char *text)
{
    static const char *const codes[] = { [TONE_STRONG] = "1",  [TONE_FAULT] = "1;31",  [TONE_DOUBT] = "1;33",
                                         [TONE_FINE] = "1;32", [TONE_ADVICE] = "1;36", [TONE_PLACE] = "36" };
    if (tone == TONE_PLAIN || !*text)
        g_string_append(line, text);
    else
        g_string_append_printf(line, "\033[%sm%s\033[0m", codes[tone], text);
}
