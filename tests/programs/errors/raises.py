"""Rank 1 fails in the way that the argument names, and rank 0 waits for it."""

import atexit
import sys
import threading
import traceback

from mpi4py import MPI

world = MPI.COMM_WORLD
how = sys.argv[1]


class Meeting:
    def __enter__(self):
        pass

    def __exit__(self, *exception):
        world.Barrier()


def look_up():
    return {}[world.rank]  # the lookup


def work():
    if world.rank == 0:
        world.recv(source=1, tag=5)
    world.send(0, dest=0, tag=4)
    look_up()


def chained():
    try:
        work()
    except KeyError as error:
        raise ValueError("no scale") from error  # the second raise


def cleanup():
    try:
        work()
    finally:
        world.Barrier()


def exit_handler():
    atexit.register(world.Barrier)
    work()


def thread():
    threading.Thread(target=threading.Event().wait).start()
    work()


def context():
    with Meeting():
        work()


def handler():
    try:
        look_up() if world.rank else world.recv(source=1)
    except KeyError:
        world.Barrier()


def wrong_tag():
    world.recv(source=1, tag=5) if world.rank == 0 else world.send(0, dest=0, tag=4)


def wrong_tag_in_handler():
    try:
        look_up() if world.rank else wrong_tag()
    except KeyError:
        wrong_tag()
        world.Barrier()


def bad_rank():
    world.send(0, dest=9) if world.rank else world.recv(source=1)  # the bad rank


def bad_rank_in_context():
    with Meeting():
        bad_rank()


def silent():
    look_up() if world.rank else world.recv(source=1)


def private():
    try:
        b"secret\xff".decode() if world.rank else world.recv(source=1)
    except UnicodeDecodeError:
        threading.Event().wait(1000)


def leave():
    world.recv(source=1) if world.rank == 0 else sys.exit(3)


if how == "leave" and world.rank == 0:
    try:
        look_up()
    except KeyError:
        traceback.print_exc()
world.Barrier()
print("ready", flush=True)
if how == "reported":
    try:
        work()
    except KeyError:
        traceback.print_exc()
        sys.exit(1)
globals()[how]()  # the call
