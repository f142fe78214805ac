/* Where the call paths of mpir/path_protocol.h are read from: a rank's memory, or an exit record. */
#pragma once

#include "mpir/path_protocol.h"
#include "python/interpreter.h"

struct path_source {
    struct process *process; /* for an exit record, a rank of the same program that still runs */
    struct python *python; /* that process's interpreter; may be NULL */

    /* These are set only for an exit record. `locate` turns a site into an address in `process`, or 0. */
    const char *copy;
    size_t copy_size;
    uint64_t (*locate)(const struct path_source *source, uint64_t site);
    const void *data;
};

static inline bool path_source_read(const struct path_source *source, uint64_t address, void *buffer,
                                    size_t size)
{
    if (!source->copy)
        return process_read(source->process, address, buffer, size);
    bool fits = address <= source->copy_size && size <= source->copy_size - address;
    if (fits)
        memcpy(buffer, source->copy + address, size);
    return fits;
}
