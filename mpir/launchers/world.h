/* A world is one MPI_COMM_WORLD. A job has the world that its launcher started, and one for each spawn. */
#pragma once

#include "mpir/launchers/job.h"

/* What the launcher says about a world. The strings are interned. */
struct world_id {
    const char *name; /* distinguishes the worlds under one launcher; NULL if they have no names */
    bool spawned;
    int size; /* -1 if unknown */
    int duplicate_index; /* how many older worlds on the node match this one, as unnamed worlds can */
    const char *parent_name; /* the world of the rank that spawned this one; NULL if none or unknown */
    int parent_rank; /* valid only with a parent_name */
};

struct world {
    struct world_id id;
    bool is_countable; /* a rank that no node has can be taken as gone */
    GArray *ranks; /* of struct job_rank. job_add_world() fills in their `world` and `parent` */
};

/* Compares the name, the size and `spawned`, which is all that a rank's environment shows. */
bool world_id_matches(const struct world_id *a, const struct world_id *b);

/* Returns the same three fields as an interned string, which is equal on all nodes. */
const char *world_id_key(const struct world_id *id);

/* Returns an empty array that owns its worlds. */
GPtrArray *worlds_new(void);

/* Appends a world with no ranks. */
struct world *worlds_add(GPtrArray *worlds, struct world_id id);

/* Returns the duplicate_index of a world that is about to be added. */
int worlds_count_matches(const GPtrArray *worlds, const struct world_id *id);

/* Returns the process table's index of the rank that spawned a world, or -1. `worlds` is in table order. */
int worlds_find_parent(const GPtrArray *worlds, guint index);

/* Extends a world to at least `size` ranks. The new ranks have no process, and the given presence. */
void world_grow(struct world *world, int size, enum rank_presence presence);
