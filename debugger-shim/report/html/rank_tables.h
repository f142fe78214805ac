/* The page's tables about each rank: its process, its threads, what they wait for, and its queues. */
#pragma once

#include "report/format_waits.h"
#include "report/graph/class_graph.h"
#include "report/html/frames.h"

/* Adds the tables "ranks", "threads", "awaited", "messages" and "partialQueues", and their "strings". Long
 * lists are cut until the tables are small enough to mail, those of the `linked` ranks last, and each cut is
 * recorded. With the formatter of the findings, an unnamed communicator reads the same in both. */
void rank_tables_put(struct formatter *fmt, const struct diagnosis *diagnosis,
                     const struct class_graph *graph, const rankset *linked, struct locations *locations,
                     struct frames *frames, json_t *page);
