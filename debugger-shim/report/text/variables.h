/* Lists the values that named variables have on the ranks, for `mpiwhy print`. */
#pragma once

#include "report/options.h"

/* `names` ends with NULL, as does each list here. They must be valid for variable_path_parse(). */
void report_variables(const struct snapshot *snapshot, const char *const *names,
                      const struct report_options *options);

/* Fails, and says what to do, if one of the names is on none of the ranks that the options include. */
bool variables_check_found(const struct snapshot *snapshot, const char *const *names,
                           const struct report_options *options, GError **error);
