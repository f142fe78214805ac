/* The family of MPICH and the libraries made from it. */
#include "mqd/mpi_library.h"

#include "mqd/sources/mpich.h"

static bool can_read(const struct layout *layout, const struct debuggee *debuggee)
{
    (void)debuggee;
    return layout_has(layout, MPICH_COMMS_DIRECT, MPICH_COMM_NAME) && mpich_can_read_groups(layout) &&
           layout_has(layout, MPICH_REQUESTS_DIRECT, MPICH_REQUEST_NEXT) &&
           (ch3_can_read(layout) || ch4_can_read(layout));
}

static void read_queues(struct scan *scan)
{
    bool running = mpich_read_comms(scan);
    if (!running || scan->damaged) {
        scan_end_walk(scan, EVERY_CLASS);
        scan_mark_unknown(scan, EVERY_CLASS, "the rank has not finished MPI_Init, or has left MPI_Finalize");
        view_clear_comms(scan->view);
        return;
    }
    if (ch3_can_read(scan->layout))
        ch3_read(scan);
    else
        ch4_read(scan);
}

const struct mpi_family mpich_family = { "MPIR_Err_create_code", can_read, read_queues,
                                         mpich_merge_inner_comms };
