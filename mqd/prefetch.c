#include "mqd/prefetch.h"

/* A batch stays in the processor's cache while it is decoded. */
enum { BATCH_BYTES = 1 << 18, MAX_PIECE_BYTES = BATCH_BYTES / 4 };

/* How many predicted pieces the walk may skip between two that it reads. */
enum { LOOKAHEAD = 4 };

static struct mqsx_piece *piece_at(const struct prefetch *prefetch, size_t index)
{
    return VECTOR_AT(prefetch->pieces, struct mqsx_piece, index);
}

void prefetch_begin(struct prefetch *prefetch, bool is_dry_run)
{
    prefetch->is_dry_run = is_dry_run;
    prefetch->next = prefetch->loaded_first = prefetch->loaded_end = 0;
    if (is_dry_run)
        prefetch->pieces.count = 0;
}

void prefetch_clear(struct prefetch *prefetch)
{
    vector_clear(&prefetch->pieces);
    debugger_free(prefetch->batch);
    *prefetch = (struct prefetch){ 0 };
}

static void record_piece(struct prefetch *prefetch, uint64_t address, size_t size)
{
    struct mqsx_piece *last = prefetch->pieces.count ? piece_at(prefetch, prefetch->pieces.count - 1) : NULL;
    if (last && address >= last->address && address - last->address <= last->size &&
        address - last->address + size <= MAX_PIECE_BYTES) {
        size_t end = address - last->address + size;
        last->size = end > last->size ? end : last->size;
    } else if (size <= MAX_PIECE_BYTES) {
        vector_append(&prefetch->pieces, &(struct mqsx_piece){ address, size }, sizeof(struct mqsx_piece));
    }
    prefetch->next = prefetch->pieces.count ? prefetch->pieces.count - 1 : 0;
}

static void load_batch(struct prefetch *prefetch, const struct debuggee *debuggee, size_t first)
{
    if (!prefetch->batch)
        prefetch->batch = debugger->mqs_malloc_fp(BATCH_BYTES);
    if (!prefetch->batch)
        return;
    size_t count = 0;
    for (size_t bytes = 0; count < PREFETCH_BATCH_PIECES && first + count < prefetch->pieces.count &&
                           bytes + piece_at(prefetch, first + count)->size <= BATCH_BYTES;
         bytes += piece_at(prefetch, first + count++)->size)
        prefetch->offsets[count] = bytes;
    prefetch->loaded_first = first;
    prefetch->loaded_end =
        first + prefetch->gather(debuggee->process, piece_at(prefetch, first), count, prefetch->batch);
}

const char *prefetch_find(struct prefetch *prefetch, const struct debuggee *debuggee, uint64_t address,
                          size_t size)
{
    if (!prefetch->gather)
        return NULL;
    if (prefetch->is_dry_run) {
        record_piece(prefetch, address, size);
        return NULL;
    }
    for (size_t i = prefetch->next; i < prefetch->pieces.count && i < prefetch->next + LOOKAHEAD; i++) {
        const struct mqsx_piece *piece = piece_at(prefetch, i);
        if (size > piece->size || address - piece->address > piece->size - size)
            continue;
        prefetch->next = i;
        if (i < prefetch->loaded_first || i >= prefetch->loaded_end)
            load_batch(prefetch, debuggee, i);
        if (i < prefetch->loaded_first || i >= prefetch->loaded_end)
            return NULL;
        return prefetch->batch + prefetch->offsets[i - prefetch->loaded_first] + (address - piece->address);
    }
    return NULL;
}
