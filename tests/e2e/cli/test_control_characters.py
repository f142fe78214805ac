"""Control characters in a job's names, paths and messages stay text in every output."""

import json
import shutil
import subprocess

import pytest

import gdb_session
from odd_rank_states import ODD_RANK_STATES, await_hang
from harness import MPICH, MPIWHY, TIMEOUT_S, need
from watching import await_event, watched

CONTROLS = "<\033[2J\a\b\r\n\t\177\x9b\u202e\udc9b>"
IN_TEXT, IN_JSON = r"\x1b[2J", r"\u001B[2J"
LISTINGS = [["jobs"], ["diagnose"], ["ranks"], ["stacks", "--all"], ["queues", "--data", "--all"]]


def assert_is_text(output, shown=IN_TEXT):
    """JSON may keep DEL, which no terminal acts on. A raw newline would follow the escaped return."""
    text = output.decode().replace("\177", "") if shown == IN_JSON else output.decode()
    assert all(line.isprintable() for line in text.split("\n")), text
    assert shown in text and "\\x0d\n" not in text


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Has the controls in its directory, its name, its source's name and a function's name."""
    directory = tmp_path_factory.mktemp("program")
    source, program = directory / f"source{CONTROLS}.c", directory / "app"
    shutil.copy(ODD_RANK_STATES, source)
    # MPICH's wrapper cannot pass such names on.
    flags = subprocess.check_output([MPICH.tool("mpicc"), "-show"], text=True).split()[1:]
    subprocess.run(["gcc", "-g", source, "-o", program, *flags], check=True)
    program.write_bytes(program.read_bytes().replace(b"hang\0", b"\033[2J\0"))
    (directory / CONTROLS).mkdir()
    return program.rename(directory / CONTROLS / CONTROLS)


def output_of(*arguments):
    done = subprocess.run([MPIWHY, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          timeout=TIMEOUT_S)
    return done.stdout


def test_reports_snapshots_and_the_watcher(program, start, tmp_path):
    job = start(watched([*MPICH.launcher(2), program, "controls"], "--save", f"saved{CONTROLS}"), recorded=False)
    await_hang(job)
    await_event(tmp_path, "deadlock")
    job.wait_for_output("saved<")
    saved = tmp_path / f"saved{CONTROLS}"
    assert_is_text(job.log.read_bytes())
    assert_is_text((tmp_path / "events").read_bytes())
    assert_is_text(saved.read_bytes(), IN_JSON)
    for command in LISTINGS:
        for target in [[]] if command == ["jobs"] else [[job.pid], [saved]]:
            assert_is_text(output_of(*command, *target))
            assert_is_text(document := output_of(*command, *target, "--json"), IN_JSON)
            assert json.dumps(CONTROLS[:-2]).strip('"') in json.dumps(json.loads(document))
    assert_is_text(graph := output_of("--dot", job.pid))
    subprocess.run([need("dot"), "-Tsvg"], input=graph, stdout=subprocess.DEVNULL, check=True)
    assert_is_text(output_of("--html", "--data", job.pid))


def test_gdbs_commands(program, start):
    job = start([*MPICH.launcher(2), program, "controls"])
    await_hang(job)
    commands = "mpi ranks", "mpi queues", "mpi stacks", "mpi why", "mpi attach 1"
    for output in gdb_session.debug(gdb_session.through_mpiwhy(job.pid), *commands, errors="surrogateescape")[:-1]:
        assert_is_text(output.encode(errors="surrogateescape"))


@pytest.mark.parametrize("words", [[CONTROLS], ["ranks", "--ranks", CONTROLS], ["learn", CONTROLS],
                                   ["run", "--", CONTROLS], ["queues", "--dll", CONTROLS]])
def test_error_messages(words):
    assert_is_text(output_of(*words))
