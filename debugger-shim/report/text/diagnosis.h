/* The verdict and its findings, as text or as JSON. */
#pragma once

#include "report/format_waits.h"
#include "report/options.h"
#include "report/text/notes.h"

/* The sentence that follows the verdict. */
const char *diagnosis_summary(struct formatter *fmt, const struct diagnosis *diagnosis);

/* What could not be read, and what keeps a deadlock from being proven. */
struct notes *diagnosis_notes(const struct diagnosis *diagnosis);
/* The same as an array of strings, which begins with the unreachable nodes. */
GPtrArray *diagnosis_note_sentences(const struct diagnosis *diagnosis);

void report_diagnosis(const struct diagnosis *diagnosis, const struct report_options *options);
/* The text report as a string for free(), or NULL if memory ran out. */
char *diagnosis_text(const struct diagnosis *diagnosis, bool colour, enum source_policy sources);
