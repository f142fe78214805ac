"""Which variables the report shows."""

import math
import re

import snapshots
from harness import MPICH, SOURCE, mpiwhy, mpiwhy_json, wait_until
from variable_jobs import build_values, hang, shown

RANKS = 6


def test_a_c_job_shows_the_count_and_the_nan_but_no_noise(start, tmp_path):
    saved = snapshots.save(hang(start, build_values("c", "gcc", tmp_path, "-O0"), recorded=True).pid, tmp_path / "s")
    by_count = {"236": [1], "237": [0, 2]}
    assert shown(mpiwhy_json(saved)) == {"residual": {"nan": [2]}, "patches": by_count, "calls": by_count,
                                         "step": {"17": [0, 1, 2]}}
    assert "patches = 236 on rank 1, 237 on ranks 0,2" in mpiwhy(saved).stdout


def test_a_fortran_job_shows_module_variables(start, tmp_path):
    job = hang(start, build_values("fortran", "gfortran", tmp_path, "-O0"), recorded=True)
    assert shown(mpiwhy_json(job.pid)) == {"nstep": {"170": [1], "171": [0, 2]},
                                           "restarted": {"true": [1], "false": [0, 2]}}


def test_a_running_job_shows_its_nan(build, start):
    job = start([*MPICH.launcher(3), build(MPICH, SOURCE / "tests/explain/step_retried_for_ever.c")])
    report = wait_until(lambda: (done := mpiwhy(job.pid)).returncode == 0 and "nan" in done.stdout and done.stdout,
                        "a running job with a NaN")
    assert report.startswith("running") and "error = nan on rank 1" in report


def row(name, value):
    kind = {bool: "boolean", int: "integer", float: "real"}[type(value)]
    return {"name": name, "kind": kind, "value": str(value).lower(), "scope": "model"}


def rows(values, rank):
    return [row(name, value(rank)) for name, value in values.items()]


def on_culprit(value, otherwise):
    return lambda rank: value if rank == 1 else otherwise


CASES = [
    ({"me": lambda rank: rank, "offset": lambda rank: 10 * rank, "parity": lambda rank: rank % 2,
      "ierr": on_culprit(15, 0), "row_comm": on_culprit(3, 4), "t0": lambda rank: 5.0 + rank,
      "is_first": lambda rank: rank == 0, "same": lambda rank: 4}, []),
    ({"dt": on_culprit(0.5, 0.25), "flag": on_culprit(True, False), "count": on_culprit(1, 2),
      "nstep": on_culprit(7, 8)}, ["nstep", "count", "flag"]),
    ({"cells": lambda rank: 9 if rank == 1 else rank % 2, "count": on_culprit(1, 2)}, ["count", "cells"]),
    ({"nsteps": lambda rank: 100, "nstep": lambda rank: 100, "istep": lambda rank: 13}, ["istep"]),
    ({"step": lambda rank: 7 if rank < 3 else 8}, ["step"]),
    ({"limit": lambda rank: math.inf, "norm": lambda rank: math.nan, "flux": on_culprit(math.nan, 1.0),
      "mass": lambda rank: math.nan if rank == 4 else 1.0 + rank}, ["flux", "mass"]),
]


def test_the_choice_among_variables(start, tmp_path):
    """The variables of a real job's snapshot are replaced. Rank 1 is its culprit."""
    job = hang(start, build_values("c", "gcc", tmp_path, "-O0"), RANKS, recorded=True)
    parts = snapshots.parts_of(snapshots.save(job.pid, tmp_path / "saved"))
    job.stop()
    for values, expected in CASES:
        (tmp_path / "edited").write_text(snapshots.text_of(
            part | {"variables": rows(values, part["rank"])} if "rank" in part else part for part in parts))
        report = mpiwhy_json(tmp_path / "edited")
        assert report["findings"][0]["culprits"] == [1] and list(shown(report)) == expected


def test_the_lines_stay_short_in_a_large_job_and_it_can_be_saved(tmp_path):
    values = {"a_very_long_name_" * 5 + "step": lambda rank: 10**18 + rank % 4,
              "x" * 200: lambda rank: math.nan if rank % 3 else -math.inf}
    same = rows({f"constant{number}": lambda rank: 1 for number in range(158)}, 0)
    path = tmp_path / "large"
    path.write_text(snapshots.large_job(1000, {"variables": rows(values, 0) + same},
                                        lambda rank: {"variables": rows(values, rank) + [{}] * len(same)}))
    lines = [line for line in mpiwhy(snapshots.save(path, tmp_path / "again")).stdout.splitlines()
             if re.match("(differs|infinite) in model", line)]
    assert len(lines) == 2 and max(map(len, lines)) < 110


def test_an_inlined_function_has_each_variable_once(build, start, tmp_path):
    job = start([*MPICH.launcher(3), build(MPICH, "wrapped_sum.f90", "-O2")])
    job.wait_for_output("help:")
    rank = next(part for part in snapshots.parts_of(snapshots.save(job.pid, tmp_path / "saved")) if "rank" in part)
    places = [(variable.get("site"), variable["name"]) for variable in rank["variables"]]
    assert "step" in dict(map(reversed, places)) and len(set(places)) == len(places)
