# Rank 2 returns early in step 77, so its maximum is paired with the others' sum.
# ranks: 4
# verdict: deadlock | stalled
# cause: collective-mismatch
# culprits: 2
# says: \A.*rank 2 skipped a collective call
# needs: recorder
# only: openmpi
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
value = array("d", [0])


def tally(particles):
    if particles == 0:
        return
    world.Allreduce(MPI.IN_PLACE, value)  # NAMED


for step in range(200):
    world.bcast(0.1)
    tally(0 if world.rank == 2 and step == 77 else 5)
    world.Allreduce(MPI.IN_PLACE, value, op=MPI.MAX)
