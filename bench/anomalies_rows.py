"""How many anomalies healthy runs of real programs get."""

import json
import sys
from collections.abc import Iterator

import applications
from table import Row
from trials import OPENMPI, Bench, Command, Trial, check

RANKS, RUNS = 2, 3


def count_anomalies(bench: Bench, command: Command) -> tuple[int, str]:
    """Also returns the job's output."""
    path = bench.directory / "events"
    path.unlink(missing_ok=True)
    done = bench.run([bench.mpiwhy, "run", "--events", path, "--", *OPENMPI.launcher(RANKS), *command])
    events = list(map(json.loads, path.read_text().splitlines()))
    check(events[-1]["size"] == RANKS and events[-1]["event"] == "end", f"the job was not watched: {events}")
    messages = [event["message"] for event in events if event["event"] == "anomaly"]
    print(f"{command[0]}: {done.seconds:.0f} s", *messages, sep="\n  ", file=sys.stderr)
    return len(messages) + events[-1]["withheld"], done.output


def in_lammps(bench: Bench) -> Iterator[Row]:
    counts = []
    for _ in range(bench.pairs or RUNS):
        count, output = count_anomalies(bench, applications.lammps(bench.directory, cells=12, steps=2000))
        check("Total wall time" in output, f"LAMMPS did not finish: {output}")
        counts.append(count)
    yield Row(f"False anomalies in {len(counts)} runs of LAMMPS", "in all", [sum(counts)])


def in_hpcc(bench: Bench) -> Iterator[Row]:
    counts = []
    for _ in range(bench.pairs or RUNS):
        counts.append(count_anomalies(bench, applications.hpcc(bench.directory, order=3000, ranks=RANKS))[0])
        check("Success=1" in (bench.directory / "hpccoutf.txt").read_text(), "hpcc did not pass its checks")
    yield Row(f"False anomalies in {len(counts)} runs of hpcc", "in all", [sum(counts)])


TRIALS = [Trial("lammps", in_lammps), Trial("hpcc", in_hpcc)]
