/* Kinds of symbols and files, by their names. These use nothing of libc, as sanitizers call dlsym before
 * their own string functions work. */
#pragma once

#include <stdbool.h>

bool name_equals(const char *name, const char *other);

/* MPI_x, MPIX_x, or the same with a P. */
bool name_is_c_call(const char *name);

/* What a Fortran or C++ binding of MPI defines. */
bool name_is_binding(const char *name);

/* MPI_SEND, as some Fortran compilers spell it, but also C's variables such as MPI_UNWEIGHTED. */
bool name_is_in_capitals(const char *name);

/* In any language, with or without the X. */
bool name_is_revoke(const char *name);

/* libmpi.so, libmpichfort.so and so on, but also a program's libmpitools.so. */
bool path_may_be_mpi(const char *path);

/* One of Open MPI's components. */
bool path_is_mpi_component(const char *path);
