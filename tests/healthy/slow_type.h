/* A transfer that takes long without a slow network. */
#pragma once

#include <mpi.h>

/* Every other byte of twice as many. */
static inline MPI_Datatype slow_to_pack(int bytes)
{
    MPI_Datatype every_other_byte, all;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &every_other_byte);
    MPI_Type_contiguous(bytes, every_other_byte, &all);
    MPI_Type_commit(&all);
    return all;
}
