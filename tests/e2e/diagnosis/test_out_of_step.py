"""Seeded C programs with irregular and rank-dependent collectives, in which one rank adds or skips one."""

import os
import random
import re

import harness

SEEDS = int(os.environ.get("MPIWHY_TEST_PLANTED", "8"))
FAULTS_OF_A_PROGRAM = 4
FAULTS = {"skipped": 0, "twice": 1, "new line": 2}
STEPS = 30

# The fault is in the first collective that the chosen rank reaches from a given pass of a given step on.
PRELUDE = r"""#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
static int rank, size, step, passes, fault_rank, fault_step, fault_pass, fault, is_planted;
static double value, values[8];
static unsigned chance(unsigned salt) { return (((step * 977u + passes) * 31u + salt) * 2654435761u >> 8) % 100; }
static int plant(int kind, int line)
{
    if (is_planted || kind != fault || rank != fault_rank || step * 1000 + passes < fault_step * 1000 + fault_pass)
        return 0;
    printf("planted at %d.\n", line);
    fflush(stdout);
    return is_planted = 1;
}
#define KEEP_APART asm volatile("# %0" :: "i"(__LINE__))
#define REDUCE MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD)
#define GATHER MPI_Allgather(&value, 1, MPI_DOUBLE, values, 1, MPI_DOUBLE, MPI_COMM_WORLD)
__attribute__((noinline)) static void global_sum(void) { REDUCE; value = 0; }
__attribute__((noinline)) static void global_mean(void) { global_sum(); value /= size; }
"""
MAIN = """int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    fault_rank = atoi(argv[1]), fault_step = atoi(argv[2]), fault_pass = atoi(argv[3]), fault = atoi(argv[4]);
    for (; step < %d; step++) {
        passes = 0;
        function3();
        global_mean();
    }
    return MPI_Finalize();
}
"""
CALLS = ["REDUCE", "global_sum()", "global_mean()"] * 6 + ["GATHER"]
IS_ROOT = ["0", "0", "rank == 0", "rank == step % size", "chance(rank) < 30"]


def collective(choose):
    """Its lines hold the planted call, the root's call and the others' call. A compiler must not merge them."""
    call = choose.choice(CALLS)
    return [f"passes++; if (plant(2, __LINE__)) {{ {choose.choice(CALLS)}; KEEP_APART; }}",
            "for (int n = 1 - plant(0, __LINE__ + 1) + plant(1, __LINE__ + 1); n > 0; n--)",
            f"    if ({choose.choice(IS_ROOT)}) {{ {call}; KEEP_APART; }}",
            f"    else {{ {call}; KEEP_APART; }}"]


def body(choose, callable_functions, depth):
    lines = []
    for _ in range(choose.randint(1, 3 - depth)):
        kind = choose.choice(["collective"] * 3 + ["call"] * bool(callable_functions) + ["if", "loop"] * (depth < 2))
        if kind == "collective":
            lines += collective(choose)
        elif kind == "call":
            lines.append(f"function{choose.randrange(callable_functions)}(); passes++;")
        else:
            salt = choose.randrange(1000)
            lines += [f"if (chance({salt}) < 60) {{" if kind == "if" else
                      f"for (int left = 1 + chance({salt}) % 3; left > 0; left--) {{",
                      *body(choose, callable_functions, depth + 1), "}"]
    return lines


def program(seed):
    choose = random.Random(seed)
    functions = [[f"static void function{i}(void) {{", *collective(choose), *body(choose, i, 0), "}"] for i in range(4)]
    return PRELUDE + "".join(line + "\n" for function in functions for line in function) + MAIN % STEPS


def lines_of(rows):
    return {frame["line"] for row in rows for frame in row["path"]}


def judge(finding, planted, rank):
    """Returns whether the finding leads to the planted line."""
    if re.search(r"made (a )?collective calls? that|skipped (a )?collective", finding["message"]):
        path, given = lines_of(finding["evidence"][:1]), re.search(r"planted\.c:(\d+)", finding["message"])
        assert path & planted and int(given[1]) in path, finding["message"]
    if any("(the cause)" in row["message"] for row in finding["evidence"]):
        assert rank in finding["culprits"], finding["message"]
    return bool(planted & lines_of(row for row in finding["evidence"] if row["kind"] != "earlier"))


def is_named(seed, build, start, directory):
    choose, mpi = random.Random(seed), harness.OPENMPI
    source = directory / str(seed // FAULTS_OF_A_PROGRAM) / "planted.c"
    source.parent.mkdir(exist_ok=True)
    source.write_text(program(seed // FAULTS_OF_A_PROGRAM))
    executable = build(mpi, source, "-w", f"-O{seed // FAULTS_OF_A_PROGRAM % 2 * 2}")
    size, fault = choose.randint(2, 4), choose.choice(list(FAULTS))
    rank = choose.randrange(size)
    step, passes = choose.randrange(STEPS - 1), choose.randrange(8)
    job = start([*mpi.launcher(size), executable, rank, step, passes, FAULTS[fault]])
    job.wait_for_output("planted at")
    line = int(re.search(r"planted at (\d+)\.", job.output())[1])
    reports = []

    def is_hung():
        reports.append(harness.mpiwhy_json(job.pid))
        verdicts = [report["verdict"] for report in reports[-2:]]
        return verdicts[-1] == "deadlock" or verdicts == ["stalled", "stalled"]
    harness.wait_until(is_hung, "the hang")
    job.stop()
    finding = reports[-1]["findings"][0]
    print(f"seed {seed}, {fault} at line {line} of rank {rank}: {finding['message']}")
    return judge(finding, {line} if fault == "new line" else {line, line + 1}, rank)


def test_a_planted_collective_is_named_and_no_other_line_is_blamed(build, start, tmp_path):
    missed = [seed for seed in range(SEEDS) if not is_named(seed, build, start, tmp_path)]
    print(f"{SEEDS - len(missed)} of {SEEDS} named")
    assert len(missed) <= SEEDS * 0.05, missed
