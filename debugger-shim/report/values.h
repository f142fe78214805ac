/* The few variables that a report shows: those that tell the culprits of the first finding from the other
 * ranks, those that are NaN or infinite, and the step that the job is in. Without a finding, they are those
 * that count or end a loop. */
#pragma once

#include "diagnose/diagnose.h"
#include "report/options.h"
#include "report/value_groups.h"

struct shown_value {
    const char *name;
    const char *scope; /* as value_scope() */
    bool is_not_finite; /* on the ranks of `groups`, which then leaves the others out */
    GArray *groups; /* of struct value_group; the culprits' come first */
    bool is_of_loop; /* in a running job, whose ranks are read at different moments */
};

/* Returns at most 5 struct shown_value, the most telling first. It takes time linear in the ranks. */
GArray *values_select(const struct diagnosis *diagnosis);

/* "differs in main", "not a number in solve". The caller frees it. */
char *values_label(const struct shown_value *value);

/* Prints an empty line and then a line for each value, or nothing if there is none. */
void values_print(const struct diagnosis *diagnosis, const struct report_options *options);

/* Returns the array for the key "values". */
json_t *values_json(const struct diagnosis *diagnosis);
