# Rank 1 leaves out a collective write, and comes to the end of the block, which closes the file.
# ranks: 3
# verdict: deadlock | stalled
# cause: collective-mismatch
# culprits: 1
# says: rank 1 called close.* H5Dwrite
# says: (?i)help:.*HDF5
# never: files\.py|dataset\.py
# only: openmpi
import h5py
from mpi4py import MPI

world = MPI.COMM_WORLD
with h5py.File("results.h5", "w", driver="mpio", comm=world) as results:  # NAMED
    rows = results.create_dataset("rows", (world.size, 4))
    with rows.collective:
        if world.rank != 1:
            rows[world.rank] = 1  # NAMED
