/* Lists the nodes that did not reply, at the end of any report. Nothing is added if all replied. */
#pragma once

#include "report/options.h"

#include <jansson.h>

/* Prints "note: node2 did not answer: REASON", in a few lines however many nodes there are. */
void unreachable_nodes_print(const struct snapshot *snapshot, const struct report_options *options);

/* Adds "silent_nodes": [{"host": text, "why": text}] to the document, and returns the document. */
json_t *unreachable_nodes_put_json(const struct snapshot *snapshot, json_t *document);
