"""How long the diagnosis of a hung mpi4py job takes, with its lines and values."""

import functools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from inspection_rows import EXIT_HUNG, HungJob, describe, hung_ranks
from table import Row, times_faster
from trials import OPENMPI, PROGRAMS, Bench, Command, Trial, check

RANKS = 16
CONDA = Path(os.environ.get("MPIWHY_TEST_CONDA", "/nonexistent"))  # with the environments that .ci/run makes
LAUNCHERS: dict[str, Command] = {
    "Debian": [*OPENMPI.launcher(RANKS), "/usr/bin/python3"],
    "conda-forge": [CONDA / "mpi4py/bin/mpiexec", "-n", RANKS, CONDA / "mpi4py/bin/python3"],
}


def diagnose(bench: Bench, job: HungJob, stop_ms: list[float]) -> float:
    done = bench.run([bench.mpiwhy, "--json", "--cost", job.pid], EXIT_HUNG)
    report = json.loads(done.output)
    lines = {row.get("line") for finding in report["findings"] for row in finding["evidence"]}
    check({16, 17} <= lines and '"step"' in done.output, f"wrong diagnosis: {done.output}")
    stop_ms.append(report["held_seconds"] * 1000)
    return done.seconds * 1000


def dump_each(bench: Bench, job: HungJob, stopped: bool) -> float:
    # py-spy fails to pause a process that is stopped already.
    loop = f'for pid; do "$0" dump --locals {"--nonblocking" if stopped else ""} --pid $pid; done'
    done = bench.run(["sh", "-c", loop, CONDA / "py-spy/bin/py-spy", *job.rank_pids])
    check(len(re.findall(r"\bstep: \d", done.output)) == RANKS, f"wrong dumps: {done.output[-2000:]}")
    return done.seconds * 1000


def diagnosis_rows(bench: Bench, python: str, recorded: bool, stopped: bool) -> Iterator[Row]:
    stop_ms: list[float] = []
    with hung_ranks(bench, [*LAUNCHERS[python], PROGRAMS / "extra_step.py"], RANKS, recorded, stopped) as job:
        ours, theirs = bench.interleave(lambda: diagnose(bench, job, stop_ms),
                                        lambda: dump_each(bench, job, stopped), pairs=5)
    yield Row(f"Diagnosis, {RANKS} {'stopped' if stopped else 'spinning'} ranks of {python}'s mpi4py, "
              f"{describe(recorded)}", "ms", ours, times_faster(3), "a loop of `py-spy dump --locals`", theirs)
    yield Row("Longest stop of a rank in it", "ms", stop_ms)


# Without the recorder, a stall of ranks that run is by definition 2 s of watching, so those are stopped.
TRIALS = [
    Trial(f"{python.lower()}/{name}", functools.partial(diagnosis_rows, python=python, recorded=recorded,
                                                        stopped=not recorded))
    for python in LAUNCHERS for name, recorded in (("recorded-spinning-16", True), ("unrecorded-stopped-16", False))
]
