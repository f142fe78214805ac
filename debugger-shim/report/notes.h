/* Remarks about ranks, gathered so that each is made once for all the ranks that it concerns. */
#pragma once

#include "common/cleanup.h"
#include "common/rankset.h"

#include <jansson.h>
#include <stdio.h>

struct notes;

struct notes *notes_new(void);
void notes_free(struct notes *notes);
DEFINE_SCOPED(notes)

void notes_add(struct notes *notes, int rank, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool notes_are_empty(const struct notes *notes);

/* "PREFIXranks 0-3: remark", in the order first made. */
void notes_print(const struct notes *notes, const char *prefix, FILE *out);

/* [{"ranks": [rank], "why": remark}] */
json_t *notes_json(const struct notes *notes);
