/* The HTML file: the template, style and scripts that are built in, around one job's data. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `report` is what a reader without scripts sees, as in a mail program. */
void document_print(const json_t *data, const char *report, FILE *out);
