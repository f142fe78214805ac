/* Reads scattered memory in batches. A dry run of a walk, on the running rank, records which pieces it reads.
 * When the walk is repeated on the stopped rank, one call to the debugger fetches hundreds of them.
 *
 * The dry run only predicts addresses: every byte is read from the rank during the walk that asks for it. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/mqsx.h"
#include "mqd/vector.h"

enum { PREFETCH_BATCH_PIECES = 256 };

/* A zeroed one has no predictions. */
struct prefetch {
    mqsx_gather_fn *gather; /* NULL when the debugger has none */
    struct vector pieces; /* of struct mqsx_piece, in the order of the dry run */
    bool is_dry_run;
    size_t next; /* the piece that is expected now */
    size_t loaded_first, loaded_end; /* the pieces in `batch` */
    uint32_t offsets[PREFETCH_BATCH_PIECES]; /* the offset of each of those in `batch` */
    char *batch;
};

/* Starts a walk. A dry run drops the earlier predictions. */
void prefetch_begin(struct prefetch *prefetch, bool is_dry_run);
void prefetch_clear(struct prefetch *prefetch);

/* Returns the bytes, which are valid until the next call, or NULL if they were not predicted. */
const char *prefetch_find(struct prefetch *prefetch, const struct debuggee *debuggee, uint64_t address,
                          size_t size);
