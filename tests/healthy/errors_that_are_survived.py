# Rank 0 waits for the others, which compute after errors that they expect.
# ranks: 3
# verdict: finishes
# only: openmpi
# never: raised|got MPI_ERR
import os

from mpi4py import MPI

world = MPI.COMM_WORLD


def compute():
    open("ready", "w").close()
    while not os.path.exists("cue"):
        sum(range(100000))


if world.rank == 1:
    try:
        open("cache.npy")
    except FileNotFoundError:
        compute()
elif world.rank == 2:
    try:
        world.Send(b"", world.size)
    except MPI.Exception:
        pass
    compute()
world.Barrier()
