# Both ranks receive first, beside OpenBLAS's idle workers. A Python thread of rank 0 sleeps, and then sends.
# With an argument there is no such thread, and the job is deadlocked.
# ranks: 2
# verdict: finishes
# only: mpi4py
import os
import sys
import threading
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "2"
import numpy  # noqa: E402

matrix = numpy.ones((400, 400))
assert (matrix @ matrix)[0, 0] == 400
assert len(os.listdir("/proc/self/task")) > 1, "OpenBLAS has no worker"

from mpi4py import MPI  # noqa: E402

world = MPI.COMM_WORLD
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE


def send_late():
    Path("ready").touch()
    while not Path("cue").exists():
        time.sleep(0.01)
    world.send("late", 1)


if world.rank == 0 and len(sys.argv) == 1:
    threading.Thread(target=send_late).start()
message = world.recv(source=1 - world.rank)
if world.rank == 1:
    world.send(message, 0)
