/* The nodes that did not answer, for the end of any report. These add nothing when all did. */
#pragma once

#include "report/options.h"

#include <jansson.h>

/* "note: node2 did not answer: why", in a few lines however many they are. */
void unreachable_nodes_print(const struct snapshot *snapshot, const struct report_options *options);

/* Adds "unreachable_nodes": [{"host": text, "why": text}] to the document, and returns it. */
json_t *unreachable_nodes_put_json(const struct snapshot *snapshot, json_t *document);
