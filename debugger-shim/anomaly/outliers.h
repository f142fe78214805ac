/* Merges the ranks' histograms, and tells how each long span stands among the durations before it. */
#pragma once

#include "anomaly/intervals.h"

/* `intervals` are in the order of their ends. */
void outliers_classify(GArray *intervals, const struct snapshot *snapshot);

struct anomaly_call call_at_site(const struct snapshot *snapshot, const char *call, uint64_t site);
