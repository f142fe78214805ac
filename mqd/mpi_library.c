#include "mqd/mpi_library.h"

#include <stdlib.h>
#include <string.h>

static const struct mpi_family *const families[] = { &mpich_family, &ompi_family };

void mpi_library_query_debugger(struct mpi_library *library, const struct debuggee *debuggee)
{
    *library = (struct mpi_library){ .debuggee = debuggee };
    if (!debuggee_symbol(debuggee, MPI_ANCHOR, &library->anchor)) {
        library->unread_reason = "the rank has not loaded an MPI library, or is static and stripped";
        return;
    }
    uint64_t address;
    for (size_t i = 0; !library->family && i < sizeof families / sizeof *families; i++)
        if (debuggee_symbol(debuggee, families[i]->marker, &address))
            library->family = families[i];
    if (!library->family) {
        library->unread_reason =
            "mpiwhy cannot read this MPI library's own queues; start the job with `mpiwhy run`";
        return;
    }
    layout_query_debugger(&library->layout, debuggee);
    library->ready = library->family->can_read(&library->layout, debuggee);
}

void mpi_library_add_learned(struct mpi_library *library, const struct layout *learned)
{
    layout_add_learned(&library->layout, learned, library->anchor);
    library->ready = library->family->can_read(&library->layout, library->debuggee);
    if (!library->ready)
        library->unread_reason =
            "too little of the MPI library's layout could be learned; install its debug info";
}

void mpi_library_open(struct mpi_library *library, const struct debuggee *debuggee)
{
    mpi_library_query_debugger(library, debuggee);
    if (library->ready || !library->family)
        return;
    const char *learn = getenv("MPIWHY_LEARN");
    struct layout_key key;
    struct cached_layout entry;
    if (learn && strcmp(learn, "0") == 0) {
        library->unread_reason =
            "the MPI library has no debug info, and MPIWHY_LEARN=0 forbids learning its layout";
    } else if (!layout_key_compute(debuggee, &key)) {
        library->unread_reason =
            "the MPI library has no debug info, and is not a shared library that can be learned";
    } else if (!layout_cache_load(&key, &entry)) {
        library->unread_reason = "the MPI library has no debug info; run `mpiwhy learn` on this job";
        library->needs_learning = true;
    } else if (entry.failure[0]) {
        library->unread_reason = memcpy(library->cached_failure, entry.failure, sizeof entry.failure);
    } else {
        mpi_library_add_learned(library, &entry.layout);
    }
}

void mpi_library_fill_view(const struct mpi_library *library, struct view *view)
{
    struct scan scan = { .debuggee = library->debuggee, .layout = &library->layout, .view = view };
    if (library->ready)
        library->family->read(&scan);
    else
        scan_mark_unknown(&scan, EVERY_CLASS, library->unread_reason);
    scan_finish(&scan);
}

void mpi_library_finish_view(const struct mpi_library *library, struct view *view)
{
    struct scan scan = { .debuggee = library->debuggee, .layout = &library->layout, .view = view };
    FOR_EACH_VIEW_COMM (view, comm)
        view_find_peers(comm);
    if (view->comms.count > 0)
        library->family->finish(&scan);
    FOR_EACH_VIEW_COMM (view, comm)
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            if (!vector_sort(&comm->entries[op_class], sizeof(struct view_entry)))
                scan_mark_unknown(&scan, op_class, "the debugger ran out of memory");
    scan_finish(&scan);
}
