# Rank 2 skips a reduce. Ranks 1 and 3 have made theirs and gone on, so most ranks are in the barrier.
# ranks: 4
# verdict: deadlock | stalled
# cause: collective-missing
# culprits: 2
# never: \btag\b
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
for step in range(4):
    if (step, world.rank) != (2, 2):
        world.reduce(step)  # NAMED
    world.barrier()  # NAMED
