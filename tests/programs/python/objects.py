"""Sleeps among variables of many kinds, after it has printed what the interpreter makes of each name in argv."""
import collections
import enum
import json
import os
import sys
import time

try:
    import numpy
except ImportError:
    pass
else:
    single, half, small, flag = numpy.float32(0.1), numpy.float16(-1.5), numpy.int8(-3), numpy.bool_(True)
    count, pair = numpy.uint64(2**64 - 1), numpy.complex64(1 - 2j)
    grid = numpy.arange(6.0).reshape(2, 3).T
    long_array = numpy.arange(1000, dtype="int32")

step, shadowed = 41, "global"
zero, negative, huge, truth, nothing = 0, -2**40, 7**90, False, None
tenth, hundred, tiny, large, not_a_number, infinite, wave = 0.1, 100.0, 1e-7, 1e22, float("nan"), -1e999, 1.5 - 2j
text, wide, data = "two\nlines", "größe π 🐍", b"\0a\xff"
nested = [1, (2.5,), {"key": None, 3: [True]}]
by_rank = {0: 1.0, 2: 0.25}
long_text, long_list = "x" * 100000, list(range(100000))
cycle = []
cycle.append(cycle)
point = collections.namedtuple("Point", "x y")(3, 4)


class Phase(enum.IntEnum):
    LATE = 5


class Slotted:
    __slots__ = "width", "unset"

    def __init__(self):
        self.width = 12


class Solver:
    limit = 99

    def __init__(self):
        self.step, self.mesh = 7, Slotted()

    @property
    def computed(self):
        return 1

    def run(self, captured, shadowed=-1):
        residual, deleted = 1e-3, 1
        del deleted

        def inner(argument):
            own_cell = captured + argument
            wait(lambda: own_cell)
        inner(2)
        return residual


def wait(_):
    names = {**globals(), **sys._getframe(2).f_locals, **sys._getframe(1).f_locals}
    values = [eval(name, names) for name in sys.argv[1:]]
    shown = [repr(value) if isinstance(value, str) else str(value) for value in values]
    os.write(1, b"values %s\n" % json.dumps(dict(zip(sys.argv[1:], shown))).encode())
    time.sleep(600)


phase = Phase.LATE
with_dict = Solver()
vars(with_dict)["added"] = 8
try:
    raise KeyError(point)
except KeyError:
    Solver().run(20)
