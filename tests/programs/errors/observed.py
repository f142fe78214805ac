"""Prints what a program could notice of a hook, and dies of an exception that counts how often it is shown."""

import atexit
import sys

from mpi4py import MPI


class Noisy(Exception):
    def __str__(self):
        print("asked for the message")
        return "noisy"

    def __repr__(self):
        print("asked for the representation")
        return "Noisy()"


MPI.COMM_WORLD.Barrier()
print(sys.excepthook is sys.__excepthook__, atexit._ncallbacks(), sys.gettrace(), sys.getprofile(), sorted(sys.modules))
raise Noisy() if sys.argv[1] == "own" else KeyError((Noisy(), "\udc80"))
