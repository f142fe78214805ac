# The workers make a communicator of their own, but Split needs the manager too, which waits for their results.
# ranks: 3
# verdict: deadlock | stalled
# cause: collective-missing
# culprits: 0
# says: Split
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    print(world.recv(source=1))  # NAMED
else:
    workers = world.Split(color=1)  # NAMED
    world.send(workers.allreduce(1), dest=0)
