"""Rank 0 has a thread in each of several calls of mpi4py's, which rank 1 never makes."""
import os
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
first, second, third = world.Dup(), world.Dup(), world.Dup()
first.allreduce(0)  # the first one keeps the GIL while it makes a private communicator
receive = world.recv
calls = {
    "allreduce": lambda: first.allreduce(1),
    "Barrier": lambda: second.Barrier(),
    "barrier": lambda: third.barrier(),
    "recv": lambda: world.recv(source=1),
    "recv_by_another_name": lambda: receive(source=1),
    "Wait": lambda: world.Irecv(bytearray(1), 1).Wait(),
    "waitall": lambda: MPI.Request.waitall([world.irecv(source=1)]),
}
for call in calls.values() if world.rank == 0 else []:
    threading.Thread(target=call).start()
os.write(1, b"ready\n")
time.sleep(600)
