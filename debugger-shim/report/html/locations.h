/* The places that the page mentions, each with the source lines around it. Files go by their base names. */
#pragma once

#include "report/html/source_files.h"

#include <jansson.h>

struct locations;

struct locations *locations_new(const struct snapshot *snapshot, enum source_policy policy);
void locations_free(struct locations *locations);
DEFINE_SCOPED(locations)

/* NULL gives 0. Only the first several hundred get source lines, so add those that matter first. */
int locations_add(struct locations *locations, const struct location *location);

/* Adds "places" and "files". */
void locations_put(const struct locations *locations, json_t *page);
