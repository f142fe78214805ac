/* Reads scattered memory in batches. A rehearsal on the running rank notes which pieces a walk reads. When
 * the walk is repeated on the stopped rank, one call of the debugger fetches hundreds of them.
 *
 * The notes only predict: every byte comes from the rank at the time of the walk that asks for it.
 */
#pragma once

#include "mqd/debugger.h"
#include "mqd/mqsx.h"
#include "mqd/vector.h"

/* All zeroes is one without notes. */
struct prefetch {
    mqsx_gather_fn *gather; /* NULL when the debugger has none */
    struct vector pieces; /* of struct mqsx_piece, in the order of the rehearsal */
    bool is_dry_run;
    size_t next; /* the piece that is expected now */
    size_t loaded_first, loaded_end; /* the pieces in `batch` */
    size_t *offsets; /* where each of those lies in it */
    char *batch;
};

/* Starts a walk. A rehearsal drops the earlier notes. */
void prefetch_begin(struct prefetch *prefetch, bool is_dry_run);
void prefetch_clear(struct prefetch *prefetch);

/* The bytes, which last until the next call, or NULL if they were not predicted. */
const char *prefetch_find(struct prefetch *prefetch, const struct debuggee *debuggee, uint64_t address,
                          size_t size);
