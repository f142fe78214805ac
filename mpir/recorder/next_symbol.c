/* A name in the global scope has one definition for all callers. But libraries opened with RTLD_LOCAL may
 * each bring their own. For example, Python can load mpi4py's MPI beside the serial stubs of a solver. */
#include "mpir/recorder/next_symbol.h"

#include "mpir/recorder/private_heap.h"
#include "mpir/recorder/symbol_lookup.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { BUCKETS = 1024, PAGE_BITS = 12, EXIT_UNDEFINED_SYMBOL = 127 };

/* Routes are cached by the caller's page, since no page holds the code of two libraries. */
struct known_route {
    struct call_route route;
    const struct exported_symbol *symbol;
    uintptr_t page;
    struct known_route *next;
};

static struct known_route *_Atomic buckets[BUCKETS];

static struct call_route local_route(const char *name, const void *caller)
{
    void *next = lookup_near(caller, name);
    if (!next)
        next = lookup_next(name);
    if (!next) {
        dprintf(STDERR_FILENO, "mpiwhy: the program called %s, which no loaded MPI library defines\n", name);
        _exit(EXIT_UNDEFINED_SYMBOL);
    }
    return (struct call_route){ .next = next, .mpi_init = lookup_near(next, "PMPI_Init") };
}

struct call_route next_symbol_search(struct exported_symbol *symbol, const void *caller)
{
    uintptr_t page = (uintptr_t)caller >> PAGE_BITS;
    struct known_route *_Atomic *bucket = &buckets[((uintptr_t)symbol / sizeof *symbol + page) % BUCKETS];
    for (const struct known_route *known = *bucket; known; known = known->next)
        if (known->symbol == symbol && known->page == page)
            return known->route;

    struct call_route route = { .next = lookup_in(RTLD_NEXT, symbol->name),
                                .mpi_init = lookup_in(RTLD_NEXT, "PMPI_Init") };
    if (!route.next) {
        symbol->depends_on_caller = true;
        route = local_route(symbol->name, caller);
    }
    route.profiler = pmpi_tool_ahead_of(symbol->name);
    lookup_library_of(route.next); /* the address must outlast a dlclose */
    struct known_route *known = private_heap_alloc(sizeof *known);
    if (!known)
        return route;
    *known = (struct known_route){ route, symbol, page, *bucket };
    while (!atomic_compare_exchange_weak(bucket, &known->next, known))
        continue;
    if (!symbol->depends_on_caller)
        symbol->shared = &known->route;
    return route;
}
