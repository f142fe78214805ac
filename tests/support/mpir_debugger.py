"""Plain gdb, doing by hand what an MPIR debugger does."""

import itertools
import re
import shlex
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness import MPICH, OPENMPI, OPENMPI5, Job, need, wait_until
from print_rank_ids import STARTER, script

RECVFROM = "45"
SPAWNED, ABORTING = 1, 2


def under(*mpis):
    return pytest.mark.parametrize("mpi", mpis, ids=lambda mpi: mpi.name)


EVERY_MPI = under(MPICH, OPENMPI, OPENMPI5)


class Debugger(Job):
    """Its output is gdb's errors, and that of a job that it launches. gdb's answers have a file of their own, since
    it writes a line in pieces."""

    def __init__(self, log, node=None, env=None):
        self.log, self.answers = log, log.with_suffix(".answers")
        command = [need("gdb"), "-nx", "-q"]
        with open(log, "ab") as output, open(self.answers, "wb") as answers:
            self.process = subprocess.Popen(node.command(command, env) if node else command, stdin=subprocess.PIPE,
                                            stdout=answers, stderr=output, cwd=log.parent, text=True)
        self.turns = itertools.count()
        # Loading the libraries' symbols would take most of each test's time.
        self.do("set confirm off", "set width 0", "set auto-solib-add off", "set print elements 0")

    def send(self, *commands):
        print(*commands, sep="\n", file=self.process.stdin, flush=True)

    def do(self, *commands):
        turn = next(self.turns)
        self.send(f"echo <{turn}>\\n", *commands, f"echo </{turn}>\\n")
        self.wait_for_text(self.answers, f"</{turn}>")
        return self.answers.read_text(errors="replace").partition(f"<{turn}>")[2]

    def load(self, command, starter=STARTER):
        """Stops before main. The job must not read gdb's commands."""
        self.do(f"file {starter}", f"starti {shlex.join(map(str, command))} </dev/null >&2", "break MPIR_Breakpoint")
        self.pid = int(re.search(r"process (\d+)", self.do("info inferiors"))[1])

    def launch(self, command, starter=STARTER):
        self.load(command, starter)
        self.do("set {int}&MPIR_being_debugged = 1")
        self.run_to("MPIR_Breakpoint")

    def attach(self, pid):
        self.pid = pid
        self.do(f"attach {pid}", "set {int}&MPIR_being_debugged = 1", "break MPIR_Breakpoint")

    def detach(self):
        self.do("set {int}&MPIR_being_debugged = 0", "detach")

    def run_to(self, function):
        answer = self.do("continue")
        assert re.search(rf"Breakpoint \d+, .*\b{function} ", answer), answer + self.output()

    def print(self, conversion, expression):
        return re.search(r"=\[(.*)\]=", self.do(f'printf "=[{conversion}]=\\n", {expression}'))[1]

    def number(self, expression):
        return int(self.print("%d", expression))

    def text(self, expression):
        return self.print("%s", expression)

    def state(self):
        return self.number("{int}&MPIR_debug_state")

    def table(self):
        return [(self.number(f"MPIR_proctable[{i}].pid"), self.text(f"MPIR_proctable[{i}].host_name"),
                 self.text(f"MPIR_proctable[{i}].executable_name")) for i in range(self.number("MPIR_proctable_size"))]

    def pids(self):
        """Without debug info, by the layout that the standard gives."""
        return [self.number(f"{{int}}({{long}}&MPIR_proctable + {struct.calcsize('PPi0P') * i + 16})")
                for i in range(self.number("{int}&MPIR_proctable_size"))]

    def spawned(self):
        fields = "pid", "world", "world_rank", "parent"
        return [tuple(self.number(f"MPIWHY_spawntable[{i}].{field}") for field in fields)
                for i in range(self.number("MPIWHY_spawntable_size"))]

    def attach_when(self, pid, condition):
        """The starter cannot fill its tables while it is stopped."""
        def attached():
            self.attach(pid)
            return condition() or self.do("delete", "detach") is None
        return wait_until(attached, "the starter's tables")

    def ask_for_daemon(self, path, *arguments):
        for name, text in ("MPIR_executable_path", str(path)), ("MPIR_server_arguments", "\0".join(arguments) + "\0"):
            self.do(*(f"set ((char *)&{name})[{i}] = {byte}" for i, byte in enumerate(text.encode() + b"\0")))


def daemon_script(directory):
    return script(directory / "daemon", 'echo "daemon $$ has $# [$1] [$2] on $(hostname)"; exec sleep 600')


def daemons_in(output):
    """The host and pid of each daemon that was given '--port' and 'a b' as its arguments."""
    found = re.findall(r"daemon (\d+) has 2 \[--port\] \[a b\] on (\S+)", output)
    return sorted((host, int(pid)) for pid, host in found)


def entries_for(pids, program):
    return [(pid, socket.gethostname(), str(program)) for pid in pids]


def is_held(pid):
    return Path(f"/proc/{pid}/syscall").read_text().split()[0] == RECVFROM


def assert_held(debugger, pids, world=0):
    wait_until(lambda: all(map(is_held, pids)), "the ranks to be held")
    assert pids and f"world {world} rank" not in debugger.output()


def wait_for_hold_server(starter):
    """Until a starter that has noticed its debugger listens for ranks."""
    def is_listening():
        inodes = re.findall(r"(\d+) @mpiwhy-gate-", Path("/proc/net/unix").read_text())
        held = subprocess.run(["ls", "-l", f"/proc/{starter}/fd"], capture_output=True, text=True).stdout
        return any(f"socket:[{inode}]" in held for inode in inodes)
    wait_until(is_listening, "the hold server")
