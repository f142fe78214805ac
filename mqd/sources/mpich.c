/* Reads the queues of MPICH, and of the libraries derived from it. */
#include "mqd/mpi_library.h"

#include "mqd/sources/mpich.h"

static bool can_read(const struct layout *layout, const struct debuggee *debuggee)
{
    (void)debuggee;
    bool has_device = false;
    FOR_EACH_SOURCE (source)
        has_device |= source->device.read && source->device.can_read(layout);
    return has_device && layout_has(layout, MPICH_COMMS_DIRECT, MPICH_COMM_NAME) &&
           mpich_can_read_groups(layout) && layout_has(layout, MPICH_REQUESTS_DIRECT, MPICH_REQUEST_NEXT);
}

static void read_queues(struct scan *scan)
{
    if (!scan_end_comms(scan, mpich_read_comms(scan)))
        return;
    FOR_EACH_SOURCE (source)
        if (source->device.read && source->device.can_read(scan->layout))
            source->device.read(scan);
    FOR_EACH_SOURCE (source)
        if (source->netmod.read && source->netmod.can_read(scan->layout))
            source->netmod.read(scan);
}

const struct mpi_family mpich_family = { "MPIR_Err_create_code", can_read, read_queues,
                                         mpich_merge_inner_comms };
