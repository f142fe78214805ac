# Rank 2 has no particles in step 7, and skips the sum. The others are in different parts of mpi4py's allreduce.
# ranks: 4
# verdict: deadlock | stalled
# cause: collective-missing | collective-mismatch
# culprits: 2
# says: allreduce
# never: DUP FROM|\btag\b|MPI_Comm_dup
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
for step in range(10):
    particles = 0 if (step, world.rank) == (7, 2) else 50
    if particles:
        total = world.allreduce(particles)  # NAMED
    world.Barrier()  # NAMED
