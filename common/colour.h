/* Colour in a terminal. These are the only escape sequences that a report has. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAULT, TONE_DOUBT, TONE_FINE, TONE_ADVICE, TONE_PLACE };

/* Left to us, only a terminal gets colour, and only if NO_COLOR and TERM allow it. */
bool colour_suits(FILE *out, enum colour_choice choice);

/* The text must be printable already. */
void colour_append(GString *line, enum tone tone, const char *text);
