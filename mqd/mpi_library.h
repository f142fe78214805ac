/* The MPI library of one rank: which family it belongs to, and where its layout comes from. */
#pragma once

#include "mqd/layout_cache.h"
#include "mqd/scan.h"

struct mpi_family {
    const char *marker; /* a symbol that only libraries of this family have */
    bool (*can_read)(const struct layout *layout, const struct debuggee *debuggee);
    void (*read)(struct scan *scan);
    void (*finish)(struct scan *scan); /* the work that can be done after the rank has resumed */
};

extern const struct mpi_family mpich_family, ompi_family;

struct mpi_library {
    const struct debuggee *debuggee;
    const struct mpi_family *family; /* NULL when the rank has no library that we know */
    uint64_t anchor; /* the address of MPI_ANCHOR */
    struct layout layout;
    bool ready; /* the layout is enough to read queues */
    bool needs_learning; /* learning is needed, may be possible, and has not failed lately */
    const char *unread_reason; /* why it is not ready */
    char cached_failure[CACHE_REASON_BYTES]; /* `unread_reason` may point here */
};

/* Looks up the layout in the debugger, and then in the user's cache unless MPIWHY_LEARN is 0. */
void mpi_library_open(struct mpi_library *library, const struct debuggee *debuggee);

/* The two halves of mpi_library_open, for the learner, whose layout is not in the cache yet. */
void mpi_library_query_debugger(struct mpi_library *library, const struct debuggee *debuggee);
void mpi_library_add_learned(struct mpi_library *library, const struct layout *learned);

/* The first fills an empty view from a stopped rank, and decides which queues are listed. The second
 * completes the view, and the rank may run meanwhile. The view's reasons may point into `library`. */
void mpi_library_fill_view(const struct mpi_library *library, struct view *view);
void mpi_library_finish_view(const struct mpi_library *library, struct view *view);
