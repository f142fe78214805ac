/* Records a Python program's uncaught exception, of which nothing is left when mpi4py calls MPI_Finalize. */
#pragma once

/* Does nothing unless the process runs CPython 3.8 or later. The caller need not hold the GIL. */
void python_hook_install(void);
