/* The rules that name an origin's cause. docs/internals/deadlock-proof.md lists them. */
#pragma once

#include "diagnose/finding.h"

/* Adds at least one finding. The ranks of `among` are those that the origin was sought among. */
void causes_of_origin(struct scene *scene, const rankset *origin, const rankset *among, GArray *findings);

/* For a job that makes no progress although nobody is awaited. */
void causes_without_origin(const struct scene *scene, GArray *findings);
