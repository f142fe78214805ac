# The root reads the settings and forgets its own bcast. It goes on to the first allreduce of the loop.
# ranks: 3
# verdict: deadlock | stalled
# culprits: 0
# says: \bbcast\b
# says: \ballreduce\b
# never: DUP FROM|\btag\b|MPI_Comm_dup
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD
cells = world.allreduce(100)
if world.rank == 0:
    settings = {"steps": 5}
else:
    settings = world.bcast(None, root=0)  # NAMED
for step in range(settings["steps"]):
    world.allreduce(step)  # NAMED
