#include "collect/symbolize.h"

#include "snapshot/schema.h"
#include "target/callee.h"
#include "target/line_info.h"
#include "target/unwind.h"

struct placer {
    struct snapshot *snapshot;
    GHashTable *spans;
};

/* An address has one place for each inlined call, and they lie side by side. */
struct span {
    struct code_address address;
    uint64_t first;
    size_t count;
    bool knows_callee;
    const struct location *callee; /* the MPI function that it calls, or NULL */
};

static guint hash_span(const void *data)
{
    const struct span *span = data;
    return (guint)record_hash((uintptr_t)span->address.binary ^ record_hash(span->address.offset));
}

static gboolean spans_equal(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->address.binary == b->address.binary && a->address.offset == b->address.offset;
}

struct placer *placer_new(struct snapshot *snapshot)
{
    struct placer *placer = g_new(struct placer, 1);
    *placer = (struct placer){ snapshot, g_hash_table_new_full(hash_span, spans_equal, g_free, NULL) };
    return placer;
}

void placer_free(struct placer *placer)
{
    g_hash_table_unref(placer->spans);
    g_free(placer);
}

/* Only the program's own frames get lines, which spares opening the DWARF of MPI and libc. */
static void add_places(struct snapshot *snapshot, struct span *span)
{
    struct code_address address = span->address;
    struct location location = { .owner = OWNER_PROGRAM, .offset = address.offset };
    span->first = snapshot->locations->len;
    span->count = 1;
    if (address.binary) {
        location.module = binary_path(address.binary);
        location.owner = binary_owner(address.binary);
    }
    if (!address.binary || location.owner != OWNER_PROGRAM) {
        location.function = address.binary ? line_info_symbol(address) : NULL;
        snapshot_add_location(snapshot, location);
        return;
    }
    const struct source_location *sources = line_info_locations(address, &span->count);
    for (size_t i = 0; i < span->count; i++) {
        location.function = sources[i].function;
        location.file = sources[i].file;
        location.line = sources[i].line;
        location.module_mtime_ns = location.file ? binary_mtime_ns(address.binary) : 0;
        snapshot_add_location(snapshot, location);
    }
}

static struct span *span_of(struct placer *placer, struct code_address address)
{
    struct span key = { .address = address };
    struct span *span = g_hash_table_lookup(placer->spans, &key);
    if (!span) {
        span = g_memdup2(&key, sizeof key);
        add_places(placer->snapshot, span);
        g_hash_table_add(placer->spans, span);
    }
    return span;
}

/* Stands in for the frame of an MPI function that left with a tail jump. NULL when none is missing. */
static const struct location *lost_mpi_frame(struct placer *placer, const struct location *inner,
                                             struct span *caller)
{
    if (inner->owner != OWNER_MPI ||
        snapshot_location(placer->snapshot, caller->first)->owner != OWNER_PROGRAM ||
        mpi_public_name(inner->function))
        return NULL;
    if (!caller->knows_callee) {
        struct location location = { .function = mpi_public_name(callee_of(caller->address)),
                                     .module = inner->module,
                                     .owner = OWNER_MPI };
        caller->knows_callee = true;
        caller->callee =
            location.function
                ? snapshot_location(placer->snapshot, snapshot_add_location(placer->snapshot, location))
                : NULL;
    }
    return caller->callee;
}

const struct stack *placer_stack(struct placer *placer, struct process *process,
                                 const struct thread_copy *copy)
{
    bool whole = false;
    g_autoptr(GArray) addresses = unwind_thread(process, copy, &whole);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    FOR_EACH (const struct code_address, address, addresses) {
        struct span *span = span_of(placer, *address);
        const struct location *lost =
            frames->len > 0 ? lost_mpi_frame(placer, frames->pdata[frames->len - 1], span) : NULL;
        if (lost)
            g_ptr_array_add(frames, (void *)lost);
        for (size_t i = 0; i < span->count; i++)
            g_ptr_array_add(frames, (void *)snapshot_location(placer->snapshot, span->first + i));
    }
    return snapshot_intern_stack(placer->snapshot, (const struct location *const *)frames->pdata,
                                 MIN(frames->len, SNAPSHOT_MAX_FRAMES),
                                 whole && frames->len <= SNAPSHOT_MAX_FRAMES);
}

uint64_t placer_site(struct placer *placer, struct process *process, uint64_t return_address)
{
    if (!return_address)
        return 0;
    const struct span *span = span_of(placer, process_call_site(process, return_address));
    for (size_t i = 0; i < span->count; i++)
        if (location_is_user_line(snapshot_location(placer->snapshot, span->first + i)))
            return span->first + i;
    return span->first;
}
