/* The locations that the page mentions, each with the source lines around it. Files appear by base name
 * only. */
#pragma once

#include "report/source_files.h"

#include <jansson.h>

struct locations;

/* Adds the lists "locations" and "files" to the page, which must outlive the result. */
struct locations *locations_new(const struct snapshot *snapshot, enum source_policy policy, json_t *page);
void locations_free(struct locations *locations);
DEFINE_SCOPED(locations)

/* Returns the location's index, or 0 for NULL. Only the first several hundred get source lines, so add the
 * important ones first. */
int locations_add(struct locations *locations, const struct location *location);

/* Returns the list of the frames' indexes. In a very long one, minus their number stands for the middle
 * frames. */
json_t *locations_add_path(struct locations *locations, const struct location *const *frames, size_t depth);
