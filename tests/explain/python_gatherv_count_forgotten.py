# In one early step rank 2 has no particles, but the root's counts say that it has. The root takes the next step's
# message instead, and hangs only in the last step.
# ranks: 3
# verdict: stalled
# cause: collective-mismatch
# culprits: 0 2
# says: 36 collectives before the hang
# says: rank 0 expected 4 MPI_DOUBLE \(32 bytes\) from rank 2, but rank 2 sent it nothing
# needs: recorder
# only: openmpi
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
everyone = array("d", [0] * 4 * world.size)


def collect(particles):
    world.Gatherv([particles, MPI.DOUBLE], [everyone, [4] * world.size, MPI.DOUBLE], root=0)  # NAMED


for step in range(40):
    collect(array("d", [] if (world.rank, step) == (2, 3) else [1, 2, 3, 4]))
world.Barrier()
