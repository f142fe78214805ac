/* The family of MPICH and the libraries made from it. */
#include "mqd/library.h"

#include "mqd/sources/mpich.h"

static bool can_read(const struct layout *layout, const struct target *target)
{
    (void)target;
    return layout_has(layout, MPICH_COMMS_DIRECT, MPICH_COMM_NAME) && mpich_can_read_groups(layout) &&
           layout_has(layout, MPICH_REQUESTS_DIRECT, MPICH_REQUEST_NEXT) &&
           (ch3_can_read(layout) || ch4_can_read(layout));
}

static void read_queues(struct look *look)
{
    bool running = mpich_read_comms(look);
    if (!running || look->damaged) {
        look_end_walk(look, EVERY_CLASS);
        look_fail(look, EVERY_CLASS, "the rank has not finished MPI_Init, or has left MPI_Finalize");
        view_clear_comms(look->view);
        return;
    }
    if (ch3_can_read(look->layout))
        ch3_read(look);
    else
        ch4_read(look);
}

const struct family mpich_family = { "MPIR_Err_create_code", can_read, read_queues, mpich_fold_inner_comms };
