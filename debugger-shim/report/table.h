/* Prints text in aligned columns. Every cell is made printable, so its text may come from a job. */
#pragma once

#include "common/cleanup.h"
#include "common/colour.h"
#include "report/options.h"

#include <glib.h>
#include <stdio.h>

struct table;

struct table *table_new(const char *indent);
void table_free(struct table *table);
DEFINE_SCOPED(table)

void table_row(struct table *table);

/* Adds a cell and frees its text. NULL is an empty cell. */
void table_take(struct table *table, char *text);
#define table_cell(table, ...) table_take(table, g_strdup_printf(__VA_ARGS__))

/* Sets the style of the cell that was added last. */
void table_style(struct table *table, enum colour_style style);

/* Adds a row of headings. The list ends with NULL. */
void table_head(struct table *table, ...) G_GNUC_NULL_TERMINATED;

void table_print(const struct table *table, const struct report_options *options);

/* Prints one line outside any table, and makes it printable. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Does the same in the form "LABEL: TEXT", with the label in colour. */
void print_labelled(const struct report_options *options, enum colour_style style, const char *label,
                    const char *format, ...) G_GNUC_PRINTF(4, 5);

#define print_note(options, ...) print_labelled(options, STYLE_BOLD, "note", __VA_ARGS__)
/* Prints a note for each string, and frees the array. */
void print_notes(const struct report_options *options, GPtrArray *notes);
