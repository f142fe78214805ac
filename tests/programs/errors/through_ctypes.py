"""Rank 1 raises. MPICH is called through ctypes, and finalized at exit as mpi4py does, so any Python can run it."""

import ctypes
import sys

sys.addaudithook(lambda event, arguments: event == "sys.addaudithook" and print("saw a hook", flush=True))
WORLD = 0x44000000
mpi = ctypes.CDLL("libmpich.so.12", ctypes.RTLD_GLOBAL)
mpi.MPI_Init(None, None)
ctypes.pythonapi.Py_AtExit(mpi.MPI_Finalize)
rank = ctypes.c_int()
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
open("/nonexistent") if rank.value else mpi.MPI_Barrier(WORLD)  # the open
