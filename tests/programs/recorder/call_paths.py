"""Makes barriers through the MPI library that it is given, and prints the true frames of each."""

import ctypes
import json
import signal
import sys
import threading
import traceback

MPI_COMM_WORLD = 0x44000000
mpi = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
truth = []


def note():
    truth.append([[frame.f_code.co_name, line] for frame, line in traceback.walk_stack(sys._getframe(1))])


def barrier():
    mpi.MPI_Barrier(note() or MPI_COMM_WORLD)


def produce():
    yield barrier()
    yield barrier()


def größe():
    yield from produce()


class Mesh:
    def __init__(self):
        barrier()


mpi.MPI_Init_thread(None, None, 2, ctypes.byref(ctypes.c_int()))
# The interpreter specializes the code after a few turns.
for step in range(100):
    barrier()
    list(größe())
    Mesh()
    sorted([1], key=lambda item: barrier())
# Each of these code objects is freed, and the next may get its address.
for blank_lines in range(20):
    exec("\n" * blank_lines + "barrier()")
thread = threading.Thread(target=barrier)
thread.start()
thread.join()
print("truth", json.dumps(truth), flush=True)
print("ready", flush=True)
signal.pause()
