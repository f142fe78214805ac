/* The forms that `diagnose` prints in: text or JSON, a graph, or a page. */
#pragma once

#include "cli/args.h"
#include "inspect/until_verdict.h"

/* What the form needs of a look. */
struct collect_options output_format_collect_options(const struct cli_args *args);

void output_format_print(const struct cli_args *args, const struct diagnosed_snapshot *result);
