/* The forms that `diagnose` prints in: text or JSON, a graph, or a page. */
#pragma once

#include "cli/request.h"
#include "inspect/until_verdict.h"

/* What the form needs of a look. */
struct collect_options form_collect_options(const struct request *request);

void form_print(const struct request *request, const struct observation *seen);
