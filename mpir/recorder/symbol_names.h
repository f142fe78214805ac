/* Classifies symbols and libraries by their names. These functions use nothing from libc, because sanitizers
 * call dlsym before their own string functions work. */
#pragma once

#include <stdbool.h>

bool name_equals(const char *name, const char *other);

/* Matches MPI_x, MPIX_x, PMPI_x and PMPIX_x. */
bool name_is_c_call(const char *name);

/* Matches what a Fortran or C++ binding of MPI defines. */
bool name_is_binding(const char *name);

/* Matches MPI_SEND, as some Fortran compilers spell it, but also C variables such as MPI_UNWEIGHTED. */
bool name_is_in_capitals(const char *name);

/* Matches MPIX_Comm_revoke in any language's spelling, with or without the X. */
bool name_is_revoke(const char *name);

/* Matches libmpi.so, libmpichfort.so and so on, but also a program's libmpitools.so. */
bool path_may_be_mpi(const char *path);

/* Matches Open MPI's components. */
bool path_is_mpi_component(const char *path);
