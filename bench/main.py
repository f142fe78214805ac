"""Measures each figure beside its baseline, and prints a table.

Exits with 1 if a target is missed, and 2 on failure."""

import argparse
import fnmatch
import importlib
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import table
from trials import Bench, Failure, Trial, adopt_orphans, end_children

MET, MISSED, FAILED = range(3)


def all_trials() -> dict[str, Trial]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("*_rows.py"))
    return {f"{module.removesuffix('_rows')}/{trial.name}": trial
            for module in modules for trial in importlib.import_module(module).TRIALS}


def run_trial(name: str, trial: Trial, bench: Bench) -> int:
    def give_up(*_: object) -> None:
        raise Failure(f"it took more than {trial.deadline_s} s")

    status = MET
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(trial.deadline_s)
    try:
        for row in trial.measure(bench):
            print(table.table_line(row), flush=True)
            status = MISSED if row.misses() else status
    except Exception as failure:
        if not isinstance(failure, (Failure, FileNotFoundError)):
            traceback.print_exc()
        print(f"bench: {name} failed: {failure}", file=sys.stderr)
        status = FAILED
    finally:
        signal.alarm(0)
        end_children()
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="TRIAL", help="a name, its start, or a glob; all by default")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--pairs", type=int, help="how many samples to take of each figure")
    parser.add_argument("--list", action="store_true", help="only name the trials")
    options = parser.parse_args()
    if options.pairs is not None and options.pairs < 1:
        parser.error("--pairs needs at least 1")
    trials = all_trials()
    chosen = {pattern: fnmatch.filter(trials, pattern + "*") for pattern in options.patterns or [""]}
    for pattern in (pattern for pattern, names in chosen.items() if not names):
        parser.error(f"no trial matches {pattern!r}; --list names them")
    names = list(dict.fromkeys(name for names in chosen.values() for name in names))
    if options.list:
        print(*names, sep="\n")
        return MET

    adopt_orphans()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.pop("DEBUGINFOD_URLS", None)
    print(table.HEAD, flush=True)
    status = MET
    with tempfile.TemporaryDirectory(prefix="mpiwhy-bench-") as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for name in names:
            bench = Bench(options.build.resolve(), Path(tempfile.mkdtemp(dir=scratch)), options.pairs)
            status = max(status, run_trial(name, trials[name], bench))
    return status


if __name__ == "__main__":
    sys.exit(main())
