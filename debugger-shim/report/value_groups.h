/* Groups the ranks by the value that a variable has on them. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

#include <jansson.h>

struct value_group {
    const struct variable *variable; /* on the first of the ranks */
    const struct location *location; /* of its frame there; NULL for a global variable */
    rankset *ranks;
};

/* Returns an empty array of struct value_group, which owns their rank sets. */
GArray *value_groups_new(void);

/* Adds a group of one rank, and returns its index. */
guint value_groups_begin(GArray *groups, const struct snapshot *snapshot, const struct variable *variable,
                         int rank);

/* The function whose frame has the variable, or else its module or the like. May be NULL. */
const char *value_scope(const struct snapshot *snapshot, const struct variable *variable);

/* The value, or why there is none. */
const char *value_text(const struct variable *variable);

bool value_is_nan(const struct variable *variable);
bool value_is_infinite(const struct variable *variable);

/* Returns {"name", "groups"}, as docs/reference/json-and-events.md describes. */
json_t *value_groups_json(const char *name, const GArray *groups);
