#!/bin/sh
# Shows tasks 1 and 2 under each other's number. The program puts the true one back before MPI_Init.
export TRUE_RANK="$PMI_RANK"
PMI_RANK=$(((3 - TRUE_RANK) % 3)) exec "$@"
