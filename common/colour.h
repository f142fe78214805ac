/* Colour in a terminal. These are the only escape sequences that a report has. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

enum colour_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_ERROR,
    STYLE_WARNING,
    STYLE_OK,
    STYLE_HELP,
    STYLE_LOCATION
};

/* With COLOUR_AUTO only a terminal gets colour, and only if NO_COLOR and TERM allow it. */
bool colour_is_enabled(FILE *out, enum colour_choice choice);

/* The text must be printable already. */
void colour_append(GString *line, enum colour_style style, const char *text);
