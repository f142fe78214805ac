/* The places that the page mentions, each with the source lines around it. Files go by their base names. */
#pragma once

#include "report/pictures.h"

#include <jansson.h>

struct places;

struct places *places_new(const struct snapshot *snapshot, enum source_policy policy);
void places_free(struct places *places);
DEFINE_SCOPED(places)

/* NULL gives 0. Only the first several hundred get source lines, so add those that matter first. */
int places_add(struct places *places, const struct place *place);

/* Adds "places" and "files". */
void places_put(const struct places *places, json_t *page);
