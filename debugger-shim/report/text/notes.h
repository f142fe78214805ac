/* Collects notes about ranks, so that each note is printed once for all the ranks that it applies to. */
#pragma once

#include "common/cleanup.h"
#include "report/options.h"

#include <jansson.h>

struct notes;

struct notes *notes_new(void);
void notes_free(struct notes *notes);
DEFINE_SCOPED(notes)

void notes_add(struct notes *notes, int rank, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Both give "ranks 0-3: TEXT" for each note, in the order first added. A blank line parts them from a table.
 */
void notes_append_sentences(const struct notes *notes, GPtrArray *sentences);
void notes_print(const struct notes *notes, bool follows_table, const struct report_options *options);

/* Returns [{"ranks": [rank], "why": text}]. */
json_t *notes_json(const struct notes *notes);
