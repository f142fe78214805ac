import solver
from mpi4py import MPI

solver.step(MPI.COMM_WORLD)
