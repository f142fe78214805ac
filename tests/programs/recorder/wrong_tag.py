import numpy
from mpi4py import MPI

comm = MPI.COMM_WORLD
cells = numpy.ones((64, 64)) @ numpy.ones(64)
if comm.rank == 0:
    comm.Send(cells[:4], dest=1, tag=7)
else:
    comm.Recv(cells[:4], source=0, tag=8)
comm.Barrier()
