"""Rank 1 leaves pickled messages with rank 0, and skips its reduction."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 1:
    for value in 42, -0.1, None, "done", {"step": 70000}, {"u": numpy.zeros(2)}, list(range(50)):
        world.send(value, dest=0, tag=3)
    world.Send(numpy.array([0x580], "i"), dest=0, tag=4)
world.allreduce(1)
world.allreduce(2) if world.rank == 0 else world.Barrier()
