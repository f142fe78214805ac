#!/bin/sh
# Shows tasks 1 and 2 under each other's number. The program puts the true one back before it starts MPI.
exec env TRUE_RANK="$PMI_RANK" PMI_RANK=$(((3 - PMI_RANK) % 3)) "$@"
