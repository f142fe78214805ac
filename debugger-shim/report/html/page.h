/* Prints a diagnosis as one self-contained web page, for `mpiwhy --html`. The C files of this directory write
 * the job's data as JSON, and the JavaScript application in app/ displays it. */
#pragma once

#include "diagnose/diagnose.h"
#include "report/source_files.h"

#include <stdio.h>

/* The page shows message contents if the snapshot has them. This adds entries to the snapshot's queues, which
 * invalidates the diagnosis. */
void report_html(struct snapshot *snapshot, const struct diagnosis *diagnosis, enum source_policy policy,
                 FILE *out);
