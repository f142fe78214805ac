# Only the rank that prints calls reduce. It is the first reduction, so mpi4py is still duplicating the communicator.
# ranks: 3
# verdict: deadlock | stalled
# culprits: 0
# says: \breduce\b
# says: (?i)help:.*every rank
# never: DUP FROM|\btag\b
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    print(world.reduce(world.rank, root=0))  # NAMED
world.barrier()  # NAMED
