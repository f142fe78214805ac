"""Rank 0 begins one step more than the others, and waits for a message of it."""
import os

from mpi4py import MPI

world = MPI.COMM_WORLD


def solve(steps: int) -> None:
    residual = 1.0
    for step in range(steps):
        residual = world.allreduce(residual / (step + 2)) / world.size
    os.write(1, b"waiting: %d\n" % os.getpid())
    if world.rank == 0:
        step += 1
        world.recv(source=1, tag=step)
    world.Barrier()


solve(3)
