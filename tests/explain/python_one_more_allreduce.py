# Each rank tests its own residual, so rank 1 iterates once more than the others, which have ended.
# ranks: 3
# verdict: deadlock | stalled
# cause: rank-finalized
# culprits: 0 2
# says: allreduce
# never: DUP FROM|\btag\b|MPI_Comm_dup
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
residual = 2.0 if world.rank == 1 else 1.0
while residual > 0.01:
    residual /= 2
    world.allreduce(residual)  # NAMED
