/* Builds a process table from core files, by the variables that the launcher set for each process. */
#pragma once

#include "mpir/launchers/job.h"
#include "target/process.h"

struct core_proctable {
    struct job *job; /* a rank without a core is RANK_UNREAD */
    GPtrArray *processes; /* indexed like the job's ranks; NULL for a rank without a core */
    const char *missing_reason; /* interned; why a rank has no core */
    const char *mixed_runs_reason; /* why the cores may come from several runs, or NULL */
};

/* Warns of each unusable file. Fails if no file is usable, or if the cores come from different jobs. */
struct core_proctable *core_proctable_new(char *const *paths, struct binary_cache *cache, GError **error);
void core_proctable_free(struct core_proctable *proctable);
DEFINE_SCOPED(core_proctable)
