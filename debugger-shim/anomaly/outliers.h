/* Merges the ranks' histograms of durations, and decides how rare each long interval is at its call site. */
#pragma once

#include "anomaly/long_intervals.h"

/* The intervals must be sorted by their ends, since each is compared only with those before it. */
void outliers_classify(GArray *intervals, const struct snapshot *snapshot);

struct anomaly_call call_at_site(const struct snapshot *snapshot, const char *call, uint64_t site);
