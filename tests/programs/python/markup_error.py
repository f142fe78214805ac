"""Rank 1 raises an exception whose message means something to HTML, and rank 2 has a NaN. Needs 3 ranks."""

from mpi4py import MPI

world = MPI.COMM_WORLD


def check(step):
    if world.rank == 1 and step == 2:
        raise ValueError("</script><b>no\nsecond line")  # raises


def refine(level, step):
    residual = float("nan") if world.rank == 2 and level == 0 else level + 0.5
    password = "hunter" + str(level)
    if level > 0:
        return refine(level - 1, step), password  # recurses
    check(step)  # checks
    return world.allreduce(residual)  # reduces


for step in range(4):
    refine(2, step)  # steps
