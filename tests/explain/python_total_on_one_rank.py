# Rank 0 alone reports a total in step 40, through a wrapper. The job hangs at its end.
# ranks: 3
# verdict: deadlock | stalled
# cause: out-of-step
# culprits: 0
# says: \A.*total at python_total_on_one_rank.py:20\b
# never: Python code
# needs: recorder
# only: openmpi
from mpi4py import MPI

world = MPI.COMM_WORLD


def total(value):
    return world.allreduce(value)


def report(step):
    print(step, total(1.0))  # NAMED


for step in range(300):
    energy = total(2.0)
    if world.rank == 0 and step == 40:
        report(step)
    largest = world.allreduce(3.0, op=MPI.MAX)
