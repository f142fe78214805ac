/* Words a finding whose culprit met an error before the hang. */
#pragma once

#include "report/format_waits.h"

#include <jansson.h>

/* What the rank did, to follow "rank 1": "raised KeyError: 1", "got SIGSEGV". It is one line, and a long
 * message is cut. */
const char *fmt_error(struct formatter *fmt, const struct rank_error *error);

/* What to say about `error->stack` or its origin, such as "the signal interrupted this code"; or NULL. */
const char *fmt_error_note(struct formatter *fmt, const struct rank_error *error);

/* For a finding that has an error. */
cause_explainer first_error_explain;

/* Returns the help, and after it any traceback in the log that may be a culprit's. */
const char *first_error_add_unsure(struct formatter *fmt, const struct finding *finding, const char *help);

/* Returns NULL for NULL. */
json_t *error_json(const struct rank_error *error);
