/* The page's tables about each rank: its process, its threads, what they wait for, and its queues. */
#pragma once

#include "report/graph/class_graph.h"
#include "report/html/frames.h"

/* Adds the tables "ranks", "threads", "awaited", "messages" and "partialQueues", and their "strings". Long
 * lists are cut until the tables are small enough to mail, and each cut is recorded. */
void rank_tables_put(const struct diagnosis *diagnosis, const struct class_graph *graph,
                     struct locations *locations, struct frames *frames, json_t *page);
