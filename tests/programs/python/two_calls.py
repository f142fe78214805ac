"""Takes turns at two compiled functions, each from a line of its own, far faster than it can be inspected."""
import ctypes
import os
import sys

library = ctypes.CDLL(sys.argv[1])
first, second = library.first, library.second


def main(rounds):
    while True:
        first(rounds)
        second(rounds)


os.write(1, b"ready\n")
main(20000)
