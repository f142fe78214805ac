/* The cache key of a layout: hashes of the rank's libraries and of its settings. */
#pragma once

#include "mqd/debugger.h"

struct layout_key {
    uint64_t libraries;
    uint64_t settings;
};

/* Lists one symbol from each library that may hold queues, in the order of loading, and then NULL. */
enum { MAX_ANCHORS = 2 * 32 + 2 }; /* two for each bit of a source, MPI_ANCHOR, and NULL */
void layout_key_list_anchors(const char *ret[MAX_ANCHORS]);

/* False when the MPI library is not a shared one. */
bool layout_key_compute(const struct debuggee *debuggee, struct layout_key *ret);

/* Whether a "NAME=VALUE" can change a layout. */
bool layout_key_is_setting(const char *variable);

/* Visits each "NAME=VALUE" of the rank's environment. For Open MPI, OMPI_MCA_pml names the pml that is in
 * use. Returns false when the environment cannot be read. */
bool layout_key_visit_environment(const struct debuggee *debuggee,
                                  void (*visit)(const char *variable, void *data), void *data);

uint64_t layout_key_hash(uint64_t hash, const void *bytes, size_t size);
