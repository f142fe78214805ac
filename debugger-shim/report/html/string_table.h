/* The page's strings. Its tables refer to them by index, so that each is stored once. */
#pragma once

#include "common/cleanup.h"

#include <jansson.h>

/* Returns the text as the text report would print it, or JSON null for NULL. */
json_t *json_printable(const char *text);

struct string_table;

/* Adds the list "strings" to `tables`, which must outlive the result. */
struct string_table *string_table_new(json_t *tables);
void string_table_free(struct string_table *strings);
DEFINE_SCOPED(string_table)

/* Returns the text's index. NULL gives 0, the index of "". */
int string_table_add(struct string_table *strings, const char *text);

/* Does the same, and frees the text. */
int string_table_take(struct string_table *strings, char *text);
