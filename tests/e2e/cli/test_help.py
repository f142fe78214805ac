"""--help, the manual and the parser agree on the commands and options, and a typo gets advice."""

import re
import shlex
import subprocess

import pytest

from harness import BUILD, SOURCE, mpiwhy
from reports import assert_refused

MANUAL = (SOURCE / "man/mpiwhy.1").read_text()
COMMANDS = re.findall(r"^\.It Cm (\w+)$", MANUAL, re.MULTILINE)
SAMPLE = SOURCE / "tests/samples/wrong_tag.v1.jsonl"


def options_in_help(text):
    return set(re.findall(r"^ +(?:-., )?--([a-z-]+)", text, re.MULTILINE))


def options_in_manual(text):
    return set(re.findall(r"^\.It (?:Fl . , )?Fl -([a-z-]+)", text, re.MULTILINE))


def test_help_and_manual_list_the_same_commands():
    listed = re.search(r"Commands:\n(.*?)\n\n", mpiwhy("--help").stdout, re.DOTALL)[1]
    assert [line.split()[0] for line in listed.splitlines()] == COMMANDS
    in_parser = re.findall(r'^    { "([\w-]+)",', (SOURCE / "debugger-shim/cli/commands.c").read_text(), re.MULTILINE)
    assert set(in_parser) - set(COMMANDS) == {"agent", "mpir-proxy", "complete"}


def test_help_and_manual_list_the_same_options():
    assert options_in_help("".join(mpiwhy(name, "--help").stdout for name in COMMANDS)) == options_in_manual(MANUAL)
    starter = subprocess.check_output([BUILD / "mpiwhy-run", "-h"], text=True)
    assert options_in_help(starter) == options_in_manual((SOURCE / "man/mpiwhy-run.1").read_text())


def test_the_manuals_name_every_variable_of_ours():
    sources = [path for top in ("common", "debugger-shim", "mpir", "mqd") for path in (SOURCE / top).rglob("*.[ch]")]
    used = {name for path in sources for name in re.findall(r'"(MPIWHY_[A-Z_]+)"', path.read_text())}
    manuals = "".join(path.read_text() for path in (SOURCE / "man").iterdir())
    assert "MPIWHY_VIA" in used and not {name for name in used if name not in manuals}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_explains_itself(name):
    done = mpiwhy(name, "--help")
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.startswith(f"Usage: mpiwhy {name} ")
    assert done.stdout == mpiwhy("help", name).stdout == mpiwhy("-h", name).stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    examples = [shlex.split(line, comments=True) for line in done.stdout.split("Examples:\n")[1].splitlines()]
    assert examples
    for program, *words in examples:
        command = words[0] if words and words[0] in COMMANDS else "diagnose"
        own = words[:words.index("--")] if "--" in words else words
        given = {word[2:].split("=")[0] for word in own if word.startswith("--")}
        assert program == "mpiwhy" and given <= options_in_help(mpiwhy(command, "--help").stdout)


def test_no_example_of_the_overview_is_folded():
    examples = re.search(r"Examples:\n(.*?)\n\n", mpiwhy("--help").stdout, re.DOTALL)[1]
    assert all(line.startswith("  mpiwhy ") for line in examples.splitlines())


def test_help_lists_only_what_a_command_takes():
    assert {"ranks", "data"} <= options_in_help(mpiwhy("queues", "-h").stdout) - options_in_help(
        mpiwhy("run", "-h").stdout)


def test_version():
    version = re.search(r"AC_INIT\(\[mpiwhy\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[1]
    assert mpiwhy("--version").stdout == mpiwhy("queues", "-V").stdout == f"mpiwhy {version}\n"


@pytest.mark.parametrize("line, advice", [
    ("qeues --data", "did you mean `mpiwhy queues`?"),
    ("Stack 1", "did you mean `mpiwhy stacks`?"),
    ("snap", "did you mean `mpiwhy snapshot`?"),
    ("version", "did you mean `mpiwhy --version`?"),
    ("help wacth", "did you mean `mpiwhy watch`?"),
    ("help me", "`mpiwhy --help` lists them"),
    ("hang.jsonl", "`mpiwhy --help` lists the commands"),
    ("x" * 5000, "`mpiwhy --help` lists the commands"),
    ("mpirun -n 4 ./app", "write `mpiwhy run -- mpirun ...`"),
    ("--jsno", "there is no option --jsno; did you mean --json?"),
    ("queues --via ssh -json 1", "there is no option -json; did you mean --json?"),
    ("queues --colour=never", "did you mean --color?"),
    ("queues --frobnicate", "`mpiwhy queues --help` lists the options"),
    ("queues -x", "there is no option -x; `mpiwhy queues --help`"),
    ("--d", "--d could be --dot or --data or --dll"),
    ("queues --ranks", "--ranks needs a value; write `--ranks SET`"),
    ("snapshot -o", "-o needs a value"),
    ("--json=yes", "--json takes no value"),
    ("--color=blue", "give always, never or auto"),
    ("queues --data 16 4711", "as in --data=16"),
    ("--kill", "`mpiwhy diagnose` has no --kill, which is for run, watch"),
    ("gdb -batch", "gdb's options follow `--`"),
    ("--\x1b[31m", "there is no option --\\x1b[31m"),
], ids=lambda text: text[:24])
def test_a_typo_gets_advice(line, advice):
    assert_refused(mpiwhy(*line.split()), advice)


def test_a_typo_in_run_has_the_starters_status():
    assert_refused(mpiwhy("run", "-n", "4", "./app"), "the launcher's options follow it", status=125)
    assert_refused(mpiwhy("run", "--kil1", "true"), "did you mean --kill?", status=125)


def test_a_file_that_is_named_like_a_typo_is_a_file(tmp_path):
    (tmp_path / "stack").symlink_to(SAMPLE)
    assert mpiwhy("stack", cwd=tmp_path).stdout.startswith("deadlock: ")
