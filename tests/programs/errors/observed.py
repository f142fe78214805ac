"""Prints what a program could notice of a hook, and dies of an exception that counts how often it is shown."""

import atexit
import sys

sys.addaudithook(lambda event, arguments: event == "sys.addaudithook" and print(event))

from mpi4py import MPI  # noqa: E402


class Noisy(Exception):
    def __str__(self):
        print("asked for the message")
        return "noisy"

    def __getattribute__(self, name):
        print("looked up", name)
        return super().__getattribute__(name)

    def __repr__(self):
        print("asked for the representation")
        return "Noisy()"


MPI.COMM_WORLD.Barrier()
print(sys.excepthook is sys.__excepthook__, atexit._ncallbacks(), sys.gettrace(), sys.getprofile(), sorted(sys.modules))
sys.addaudithook(lambda event, arguments: event == "object.__getattr__" and print(arguments[1]))
raise Noisy() if sys.argv[1] == "own" else KeyError((Noisy(), "\udc80"))
