/* What a user may write to name a variable or a part of one, such as `solver::grid%cells(2,3)`. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdint.h>

enum path_step_kind { STEP_MEMBER, STEP_INDEX, STEP_DEREFERENCE };

struct path_step {
    enum path_step_kind kind;
    const char *member;
    int64_t index;
};

/* Strings are interned. */
struct variable_path {
    const char *text; /* as it was written */
    const char *scope; /* a function, module, namespace or file; "" for a global variable; NULL for any */
    const char *name;
    GArray *steps; /* of struct path_step */
};

struct variable_path *variable_path_parse(const char *text, GError **error);
void variable_path_free(struct variable_path *path);
DEFINE_SCOPED(variable_path)

/* Whether the path may mean this name in this scope. `step` matches the scope `solver::step`. */
gboolean variable_path_matches(const struct variable_path *path, const char *scope, const char *name,
                               gboolean ignores_case);
