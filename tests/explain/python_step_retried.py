# In step 6 the error on rank 1 never shrinks, so the step is retried for ever. Both calls are one MPI call site.
# ranks: 2
# only: openmpi
# verdict: running
# says: stayed in one loop
# says: step = 6
# says: retries = \d+
from mpi4py import MPI

comm = MPI.COMM_WORLD


def attempt(dt, step):
    return 1.0 if step == 6 and comm.rank == 1 else dt


def advance(step):
    dt, retries = 1.0, 0
    while True:
        error = comm.allreduce(attempt(dt, step), op=MPI.MAX)  # NAMED
        if error < 0.2:
            return dt
        dt /= 2
        retries += 1


for step in range(100):
    dt = advance(step)
    energy = comm.allreduce(dt)  # NAMED
