/* A program can ask whether MPI has a function by a weak reference to it, as mpi4py's portable builds do.
 * The loader binds that reference to our wrapper even when MPI lacks the function. */
#pragma once

/* Sets such references back to null in the libraries that have been loaded since the last time. */
void weak_references_restore(void);
