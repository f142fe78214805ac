# On rank 1 an exception ends the thread that loads the data, so the main thread waits for a batch for ever.
# ranks: 2
# verdict: stalled
# cause: outside-mpi
# culprits: 1
# says: rank 1 may have raised ValueError in a thread
# never: exiting
# only: openmpi
import queue
import threading

from mpi4py import MPI

world = MPI.COMM_WORLD
batches = queue.Queue()


def load():
    for text in "1", "2", "three" if world.rank == 1 else "3":
        batches.put(int(text))  # NAMED


threading.Thread(target=load, daemon=True).start()
for epoch in range(3):
    batch = batches.get()  # NAMED
    world.allreduce(batch)  # NAMED
