# Rank 2 has nothing to report, and skips a gather. Ranks 1 and 3 have made theirs and gone on.
# ranks: 4
# verdict: deadlock | stalled
# cause: collective-missing
# culprits: 2
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
for step in range(4):
    if (step, world.rank) != (2, 2):
        world.gather(step)  # NAMED
    world.allreduce(step)  # NAMED
