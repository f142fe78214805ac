"""Sleeps while it has the exception that argv names, after it has printed what the interpreter says of that."""
import atexit
import json
import os
import sys
import time
import traceback


def tell_and_sleep(error):
    frames = traceback.extract_stack(error.__traceback__.tb_frame)[:-1] + traceback.extract_tb(error.__traceback__)
    stack = [[frame.name, frame.filename, frame.lineno] for frame in reversed(frames)]
    os.write(1, b"error %s\n" % json.dumps([type(error).__name__, str(error), stack]).encode())
    time.sleep(600)


class Diverged(ArithmeticError):
    pass


def fail(error):
    raise error


def in_finally():
    try:
        fail(Diverged("at step 3", 2.5))
    finally:
        tell_and_sleep(sys.exc_info()[1])


def in_generator_below_except():
    def generator():
        yield tell_and_sleep(sys.exc_info()[1])
    try:
        open("/nonexistent/mesh.h5")
    except OSError:
        next(generator())


def in_exit_of_with():
    class Guard:
        def __enter__(self):
            pass

        def __exit__(self, kind, error, trace):
            tell_and_sleep(error)
    with Guard():
        fail(ValueError("größe"))


def uncaught():
    sys.excepthook = lambda *_: None  # or the launcher may mix its text with the line that is printed
    atexit.register(lambda: tell_and_sleep(sys.last_value))
    return {}["key"]


def already_handled():
    try:
        fail(ValueError())
    except ValueError:
        pass
    os.write(1, b"error null\n")
    time.sleep(600)


globals()[sys.argv[1]]()
