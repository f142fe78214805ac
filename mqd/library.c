#include "mqd/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct family *const families[] = { &mpich_family, &ompi_family };

static void explain(struct library *library, const char *why)
{
    snprintf(library->gap, sizeof library->gap, "%s", why);
}

void library_ask_debugger(struct library *library, const struct target *target)
{
    *library = (struct library){ 0 };
    if (!target_symbol(target, MPI_ANCHOR, &library->anchor)) {
        explain(library, "the rank has not loaded an MPI library, or is static and stripped");
        return;
    }
    uint64_t address;
    for (size_t i = 0; !library->family && i < sizeof families / sizeof *families; i++)
        if (target_symbol(target, families[i]->marker, &address))
            library->family = families[i];
    if (!library->family) {
        explain(library, "mpiwhy cannot read this MPI library's own queues; start the job with `mpiwhy run`");
        return;
    }
    layout_ask_debugger(&library->layout, target);
    library->ready = library->family->can_read(&library->layout, target);
}

void library_add_learned(struct library *library, const struct target *target, const struct layout *learned)
{
    layout_add_learned(&library->layout, learned, library->anchor);
    library->ready = library->family->can_read(&library->layout, target);
    if (!library->ready)
        explain(library, "too little of the MPI library's layout could be learned; install its debug info");
}

void library_open(struct library *library, const struct target *target)
{
    library_ask_debugger(library, target);
    if (library->ready || !library->family)
        return;
    const char *learn = getenv("MPIWHY_LEARN");
    struct cache_key key;
    struct cache_entry entry;
    if (learn && strcmp(learn, "0") == 0) {
        explain(library, "the MPI library has no debug info, and MPIWHY_LEARN=0 forbids learning its layout");
    } else if (!cache_key_of(target, &key)) {
        explain(library,
                "the MPI library has no debug info, and is not a shared library that can be learned");
    } else if (!cache_load(&key, &entry)) {
        explain(library, "the MPI library has no debug info; run `mpiwhy learn` on this job");
        library->unlearned = true;
    } else if (entry.failure[0]) {
        explain(library, entry.failure);
    } else {
        library_add_learned(library, target, &entry.layout);
    }
}

void library_fill_view(const struct library *library, const struct target *target, struct view *view)
{
    struct look look = { .target = target, .layout = &library->layout, .view = view };
    if (library->ready)
        library->family->read(&look);
    else
        look_fail(&look, EVERY_CLASS, library->gap);
    look_finish(&look);
}

void library_finish_view(const struct library *library, const struct target *target, struct view *view)
{
    struct look look = { .target = target, .layout = &library->layout, .view = view };
    look_find_peers(&look);
    if (view->comms.count > 0)
        library->family->finish(&look);
    look_sort(&look);
    look_finish(&look);
}
