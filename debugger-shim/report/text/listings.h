/* The output of the commands that list things, as text or as JSON. Each has a file in this directory. */
#pragma once

#include "report/options.h"

void report_jobs(const GPtrArray *jobs, const struct report_options *options); /* of struct job */
void report_ranks(const struct snapshot *snapshot, const struct report_options *options);
void report_queues(const struct snapshot *snapshot, const struct report_options *options);
void report_stacks(const struct snapshot *snapshot, const struct report_options *options);
