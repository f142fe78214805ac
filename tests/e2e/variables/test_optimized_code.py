"""Random optimized programs, in which the test knows every value. mpiwhy may lack one, but never gives another."""

import os
import random
import shutil

import pytest

from harness import MPICH, mpiwhy_json, wait_until
from variable_jobs import PROGRAMS, compile_with, hang, printed

FUNCTIONS = 14
SEEDS = range(int(os.environ.get("MPIWHY_TEST_VARIABLE_SEEDS", 1)))
ATTRIBUTES = ["", "static", "static __attribute__((noinline))", "__attribute__((noinline))"]
START = """
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
volatile int one = 1, sink;
int rank;
__attribute__((noinline)) void f%d(int a, long b, int *c)
{
    sink = *c;
    puts("ready");
    fflush(stdout);
    while (rank == 0)
        sleep(100);
    MPI_Barrier(MPI_COMM_WORLD);
}
"""


def generate(rng):
    """Each function calls the next. Some use their variables afterwards, and the others may make a tail call."""
    functions, values, arguments = [], {}, (3, 4)
    for number in range(FUNCTIONS):
        known = {"a": arguments[0], "b": arguments[1]}
        lines = rng.choice([[], ["sink = *c;"]])  # without it, a compiler may drop the caller's store into `a`
        for index in range(rng.randint(2, 8)):
            source, factor, term = rng.choice(list(known)), rng.choice([1, 2, -1]), rng.randint(-99, 99)
            known[f"v{index}"] = known[source] * factor + term
            opaque = rng.choice(["", " * one"])
            lines.append(f"{rng.choice(['int', 'long', 'double'])} v{index} = {source} * {factor} + {term}{opaque};")
        if rng.random() < 0.3:
            lines.append("a += 5 * one;")
            known["a"] += 5
        passed = rng.sample(list(known), 2)
        arguments = [known[name] for name in passed]
        later = rng.sample(list(known), rng.choice([0, 0, 1, 3]))
        lines += [f"sink = {name};" for name in rng.sample(list(known), 2)]
        lines += [f"f{number + 1}({passed[0]}, {passed[1]}, {rng.choice(['c', '&a'])});"]
        lines += [f"sink = {name};" for name in later]
        functions.append(f"{rng.choice(ATTRIBUTES)} void f{number}(int a, long b, int *c)\n{{\n%s\n}}\n"
                         % "\n".join(lines))
        values |= {f"f{number}::{name}": str(value) for name, value in known.items()}
    main = "int main(void) { MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank); f0(3 * one, 4, &rank); }"
    return START % FUNCTIONS + "".join(reversed(functions)) + main, values


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O3"), ("clang", "-O2")])
def test_no_value_is_wrong(compiler, level, seed, start, tmp_path):
    source, values = generate(random.Random(f"{compiler}{level}{seed}"))
    (tmp_path / "chain.c").write_text(source)
    job = start([*MPICH.launcher(2), compile_with(compiler, [tmp_path / "chain.c"], tmp_path, level)], seed % 2 == 0)
    job.wait_for_output("ready", 2)
    wait_until(lambda: {"sleep", "MPI_Barrier"} <= {
        frame.get("function") for frame in mpiwhy_json("stacks", "--all", job.pid)["frames"]}, "the ranks to wait")
    for rank in "01":
        read = {name: value for name, value in printed(values, job.pid, "--ranks", rank).items() if value[0] != "<"}
        print(f"read {len(read)} of {len(values)}")
        assert read == {name: values[name] for name in read}
        assert len(read) == len(values) if level == "-O0" else read


@pytest.mark.parametrize("source, compiler", [("dropped_store.c", "gcc"), ("dropped_store.c", "clang"),
                                              ("dropped_store.f90", "gfortran")])
def test_a_store_that_was_dropped(source, compiler, start, tmp_path):
    copy = shutil.copy(PROGRAMS / source, tmp_path / source)
    job = hang(start, compile_with(compiler, [copy], tmp_path, "-O2"), ranks=1)
    read = printed(["step", "phase", "grid.nx", "grid.level"], job.pid)
    assert (read["step"], read["grid.nx"]) == ("7", "64")
    assert {read["phase"], read["grid.level"]} <= {"2", "<optimized_out>"}
    copy.unlink()
    assert set(printed(["phase", "grid.level"], job.pid).values()) <= {"2", "<optimized_out>", "<unreadable>"}
