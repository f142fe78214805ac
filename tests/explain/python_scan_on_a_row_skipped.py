# Rank 3 leaves out the scan over its row, and waits in a sum over all ranks, as the other row does.
# ranks: 6
# verdict: deadlock | stalled
# culprits: 3
# says: \bscan\b
# never: DUP FROM|\btag\b|MPI_Comm_dup
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
row = world.Split(world.rank // 3)
for step in range(4):
    if (step, world.rank) != (2, 3):
        offset = row.scan(10)  # NAMED
    world.allreduce(step)  # NAMED
