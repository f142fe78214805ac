/* Lists the nodes that did not reply, at the end of any report. Nothing is added if all replied. */
#pragma once

#include "report/options.h"

#include <jansson.h>

/* Returns a few strings such as "node2 did not answer: REASON", however many nodes there are. */
GPtrArray *unreachable_nodes_notes(const struct snapshot *snapshot);

/* Adds "silent_nodes": [{"host": text, "why": text}] to the document, and returns the document. */
json_t *unreachable_nodes_put_json(const struct snapshot *snapshot, json_t *document);
