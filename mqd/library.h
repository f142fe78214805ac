/* The MPI library of one rank: which family it belongs to, and where its layout comes from. */
#pragma once

#include "mqd/cache.h"
#include "mqd/scan.h"

struct family {
    const char *marker; /* a symbol that only libraries of this family have */
    bool (*can_read)(const struct layout *layout, const struct target *target);
    void (*read)(struct look *look);
    void (*finish)(struct look *look); /* what need not be done while the rank is stopped */
};

extern const struct family mpich_family, ompi_family;

struct library {
    const struct family *family; /* NULL when the rank has no library that we know */
    uint64_t anchor; /* where MPI_ANCHOR lies */
    struct layout layout;
    bool ready; /* the layout is enough to read queues */
    bool unlearned; /* learning is needed, may be possible, and has not failed lately */
    char gap[CACHE_REASON_BYTES]; /* why it is not ready */
};

/* Does the symbol and type lookups. MPIWHY_LEARN=0 keeps it from going on to the user's cache. */
void library_open(struct library *library, const struct target *target);

/* The first half of that, and the second with a learned layout from elsewhere. */
void library_ask_debugger(struct library *library, const struct target *target);
void library_add_learned(struct library *library, const struct target *target, const struct layout *learned);

/* The first fills an empty view from a stopped rank, and settles which queues are seen. The second completes
 * the view, and the rank may run meanwhile. Its gaps may point into `library`. */
void library_fill_view(const struct library *library, const struct target *target, struct view *view);
void library_finish_view(const struct library *library, const struct target *target, struct view *view);
