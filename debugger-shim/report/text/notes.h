/* Remarks about ranks, gathered so that each is made once for all the ranks that it concerns. */
#pragma once

#include "common/cleanup.h"
#include "report/options.h"

#include <jansson.h>

struct notes;

struct notes *notes_new(void);
void notes_free(struct notes *notes);
DEFINE_SCOPED(notes)

void notes_add(struct notes *notes, int rank, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool notes_are_empty(const struct notes *notes);

/* "ranks 0-3: remark", in the order first made, and each after "note: " if they are `labelled`. */
void notes_print(const struct notes *notes, bool labelled, const struct report_options *options);

/* [{"ranks": [rank], "why": remark}] */
json_t *notes_json(const struct notes *notes);
