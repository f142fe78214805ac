# Only rank 0 prints the vector, and waits for the parts of the others. They are taking its norm.
# ranks: 3
# verdict: deadlock | stalled
# culprits: 0
# says: \bview\b
# says: (?i)help:.*PETSc
# never: DUP FROM|\btag\b
# only: openmpi
import glob
import sys

sys.path += glob.glob("/usr/lib/petscdir/*/*-real/lib/python3/dist-packages")  # Debian keeps it off the path
from petsc4py import PETSc  # noqa: E402

x = PETSc.Vec().createMPI(30)
x.setRandom()
x.view()
if PETSc.COMM_WORLD.rank == 0:
    x.view()  # NAMED
x.norm()  # NAMED
