"""Random damage to a real program's DWARF neither crashes nor hangs mpiwhy."""

import os
import random
import re
import subprocess

import pytest

from core_files import by_gcore
from harness import mpiwhy
from variable_jobs import build_values, hang

ROUNDS = int(os.environ.get("MPIWHY_TEST_DWARF_ROUNDS", 40))


def sections(program):
    """The places in the file of the sections that describe variables."""
    listing = subprocess.run(["readelf", "-SW", program], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"\.debug_(?:info|loclists|abbrev) +PROGBITS +\w+ (\w+) (\w+)", listing)
    return [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in found]


@pytest.mark.parametrize("language, compiler, names", [
    ("c", "gcc", "patches level *grid table counts label fine.spacing[1] cells_in_all absent"),
    ("fortran", "gfortran", "nstep field grid column label title grid%depth(2) nlevels absent"),
], ids=["c", "fortran"])
def test_print_ends_with_an_answer(language, compiler, names, start, tmp_path):
    program = build_values(language, compiler, tmp_path, "-O2")
    core, = by_gcore(hang(start, program, ranks=1), tmp_path)
    intact, written, places, rng = program.read_bytes(), program.stat(), sections(program), random.Random(0)
    outputs = set()
    for _ in range(ROUNDS):
        damaged = bytearray(intact)
        for _ in range(rng.randint(1, 12)):
            damaged[rng.choice(rng.choices(places, [len(place) ** 2 for place in places])[0])] = rng.randrange(256)
        program.write_bytes(damaged)
        os.utime(program, ns=(written.st_atime_ns, written.st_mtime_ns))
        done = mpiwhy("print", *names.split(), core)
        assert done.returncode == 2 and done.stdout.startswith("NAME"), done.stderr
        outputs.add(done.stdout)
    assert len(outputs) > 3
    core.unlink()
