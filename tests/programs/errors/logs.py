"""Rank 1 logs exceptions that it survives, and then leaves out a send."""

import logging
import sys
import traceback

from mpi4py import MPI


def note(error):
    print("skipped:", "".join(traceback.format_exception(error)), file=sys.stderr)


class Logged:
    def __enter__(self):
        pass

    def __exit__(self, *exception):
        logging.error("skipped", exc_info=exception)
        return True


world = MPI.COMM_WORLD
if world.rank == 1:
    try:
        {}["scale"]
    except LookupError as error:
        note(error)
    try:
        int("many")
    except Exception as error:
        note(error)
        if world.size > 2:
            raise RuntimeError from error
    try:
        open("/missing")
    except OSError:
        logging.exception("no restart file")
        if world.size > 2:
            raise
    with Logged():
        1 / 0
print("ready", flush=True)
if world.rank == 0:
    world.recv(source=1)
