/* A diagnosis as a graph for Graphviz, or as one web page. */
#pragma once

#include "diagnose/diagnose.h"
#include "report/options.h"

enum source_policy {
    SOURCE_NONE,
    SOURCE_IF_VERIFIED, /* for names from a file: only those that a binary on this machine gives too */
    SOURCE_TRUSTED,
};

void report_dot(const struct diagnosis *diagnosis, FILE *out);

/* Shows the contents of messages if the snapshot has them. Reconciles its queues, after which the diagnosis
 * serves for nothing more. */
void report_html(struct snapshot *snapshot, const struct diagnosis *diagnosis, enum source_policy policy,
                 FILE *out);
