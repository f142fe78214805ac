/* Merges the ranks' histograms, and tells how each long span stands among the durations before it. */
#pragma once

#include "watch/anomaly_spans.h"

/* `spans` are in the order of their ends. */
void spans_score(GArray *spans, const struct snapshot *snapshot);

/* Whether two calls are made from one line. A compiler may copy a call, and each copy has its own address. */
bool is_same_site(const struct anomaly_call *some, const struct anomaly_call *other);

struct anomaly_call call_at_site(const struct snapshot *snapshot, const char *call, uint64_t site);
