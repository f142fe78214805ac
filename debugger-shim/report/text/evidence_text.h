/* Lays out a finding's evidence for a terminal: a sentence for each row, and under it the user's lines. */
#pragma once

#include "common/colour.h"
#include "report/options.h"
#include "report/text/evidence.h"

/* Returns how many outer frames of the row's path lie beyond the function in which the paths of `rows` meet.
 */
size_t evidence_omitted_frames(const GArray *rows, const struct evidence *row);

/* Returns whether a row without a path has a location that is still worth showing. */
bool evidence_shows_location(const struct evidence *row);

/* Prints as much detail as fits in `max_lines`, or else the least that there is. `rows` is unshortened.
 * Returns the number of lines. */
int evidence_print(struct formatter *fmt, const GArray *rows, struct source_files *sources,
                   enum colour_style style, int max_lines, const struct report_options *options);
