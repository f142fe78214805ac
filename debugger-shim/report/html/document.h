/* Assembles the HTML file from one job's data and the built-in template, style sheet and scripts of app/. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `report` is the text that is shown where scripts do not run, as in a mail program. */
void document_print(const json_t *data, const char *report, FILE *out);
