/* Makes a process table from core files, by what the launcher told each process through its environment. */
#pragma once

#include "mpir/launchers/job.h"
#include "target/process.h"

struct core_proctable {
    struct job *job; /* a rank without a core is RANK_UNREAD */
    GPtrArray *processes; /* by rank; NULL for one without a core */
    const char *missing_reason; /* interned: why a rank has no core */
    const char *mixed_runs_reason; /* why the cores may be of several jobs, or NULL */
};

/* Says on stderr which files are of no use. Fails when all are, and when the cores are not of one job. */
struct core_proctable *core_proctable_new(char *const *paths, struct binary_cache *cache, GError **error);
void core_proctable_free(struct core_proctable *proctable);
DEFINE_SCOPED(core_proctable)
