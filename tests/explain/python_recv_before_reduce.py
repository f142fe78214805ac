# Rank 0 receives what nobody sends. Rank 1's part of the next reduce has arrived, but is no message of the user's.
# ranks: 3
# verdict: deadlock | stalled
# cause: collective-missing
# culprits: 0
# never: never received
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
cells = world.allreduce(100)
if world.rank == 0:
    world.recv(source=1)  # NAMED
world.reduce(cells)
world.barrier()  # NAMED
