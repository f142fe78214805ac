"""Runs real gdb with the extension, and reads what it prints."""

import re
import subprocess

import harness
from queue_scripts import Entry

EXTENSION = harness.BUILD / "mpiwhy-gdb.py"
DIVIDER = "--- next command ---"
QUEUE_KEYS = {"send": "sends", "receive": "receives", "unexpected": "unexpected"}


def by_hand(*arguments, extension=EXTENSION):
    return [harness.need("gdb"), "-x", extension, *arguments]


def through_mpiwhy(*target, mpiwhy=harness.MPIWHY):
    harness.need("gdb")
    return [mpiwhy, "gdb", *target, "--"]


def debug(gdb, *commands, last_arguments=(), **options):
    """Returns what each command printed. What gdb printed as it left comes last."""
    harness.end_watchers()
    steps = [word for command in (*commands, "") for word in ("-ex", f"echo {DIVIDER}\\n", "-ex", command)]
    done = subprocess.run(list(map(str, [*gdb, "-nx", "-batch", *steps, *last_arguments])), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
                          timeout=3 * harness.TIMEOUT_S, **options)
    print(done.stdout)
    assert done.returncode == 0 and "Python Exception" not in done.stdout and "Traceback" not in done.stdout
    return done.stdout.split(f"{DIVIDER}\n")[1:]


def rank_rows(output):
    """(selected, rank, inferior, pid) of each row of `mpi ranks`."""
    return [(star == "*", int(rank), inferior, int(pid))
            for star, rank, inferior, pid in re.findall(r"^([* ])  (\d+) +(\S+) +\S+ +(\d+) ", output, re.M)]


def queue_rows(output):
    """(rank, queue, entry) of each row of `mpi queues`."""
    def number(word):
        return None if word == "any" else int(word)
    rows = re.findall(r"^(\d+) +(\w+) +(?:to|from) (\S+) +(\S+) +(\S+) +(.+?)  ", output, re.M)
    return [(int(rank), QUEUE_KEYS[queue], Entry(comm, number(peer), number(tag), int(size)))
            for rank, queue, peer, tag, size, comm in rows]
