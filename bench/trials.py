"""What a trial works with: programs, commands, jobs in the background, and interleaved samples."""

import contextlib
import ctypes
import dataclasses
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from table import Row

PROGRAMS = Path(__file__).resolve().parent / "programs"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36

Command = Sequence[str | int | Path]


class Failure(Exception):
    """A trial has no figure, because an answer was wrong or came too late."""


def check(condition: object, what: str) -> None:
    if not condition:
        raise Failure(what)


@dataclasses.dataclass(frozen=True)
class Mpi:
    name: str  # as the suffix of Debian's mpicc and mpiexec
    options: tuple[str, ...] = ()

    def launcher(self, ranks: int) -> list[str]:
        return [f"mpiexec.{self.name}", *self.options, "-n", str(ranks)]


MPICH = Mpi("mpich")
OPENMPI = Mpi("openmpi", ("--allow-run-as-root", "--oversubscribe"))


@dataclasses.dataclass(frozen=True)
class Done:
    seconds: float
    output: str


@dataclasses.dataclass(frozen=True)
class Job:
    process: subprocess.Popen[bytes]
    log: Path

    def wait_for_output(self, text: str, times: int = 1) -> str:
        while (output := self.log.read_text()).count(text) < times:
            check(self.process.poll() is None, f"the job ended without printing {text!r}:\n{output}")
            time.sleep(0.02)
        return output


def end_children() -> None:
    """Orphans become our children, so this reaches every process that a trial has started."""
    while children := Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        for child in map(int, children):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)


@dataclasses.dataclass(frozen=True)
class Bench:
    build: Path
    directory: Path  # the trial's own; commands run in it
    pairs: int | None  # the user's choice, which overrides a trial's

    @property
    def mpiwhy(self) -> Path:
        return self.build / "mpiwhy"

    def compile(self, mpi: Mpi, source: str, *flags: str) -> Path:
        program = self.directory / f"{Path(source).stem}.{mpi.name}"
        self.run([f"mpicc.{mpi.name}", "-g", "-O2", "-D_GNU_SOURCE", PROGRAMS / source, "-o", program, *flags])
        return program

    def run(self, command: Command, status: int = 0, env: Mapping[str, str] = {}) -> Done:
        """Times a command from its start to its end, and checks its exit status."""
        words = list(map(str, command))
        out, errors = self.directory / "stdout", self.directory / "stderr"
        # Input stays open: hydra dies of SIGPIPE if it passes an end of input on to ranks that have exited.
        with out.open("wb") as out_file, errors.open("wb") as error_file:
            start = time.perf_counter()
            process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=out_file, stderr=error_file,
                                       cwd=self.directory, env={**os.environ, **env})
            process.wait()
            seconds = time.perf_counter() - start
        check(process.returncode == status,
              f"`{' '.join(words)}` gave {process.returncode}:\n{errors.read_text()}{out.read_text()[-2000:]}")
        return Done(seconds, out.read_text())

    def run_with_peak(self, command: Command, status: int = 0) -> tuple[Done, float]:
        """Also returns its peak memory, in MB."""
        done = self.run(["time", "--quiet", "--format=%M", "--output=peak", *command], status)
        return done, int((self.directory / "peak").read_text()) * 1024 / 1e6

    @contextlib.contextmanager
    def job(self, command: Command, env: Mapping[str, str] = {}) -> Iterator[Job]:
        """Keeps a command running in the background."""
        log = self.directory / f"job{len(list(self.directory.glob('job*.log')))}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=output, stderr=output,
                                       cwd=self.directory, env={**os.environ, **env}, preexec_fn=end_with_parent)
        try:
            yield Job(process, log)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(3)

    def interleave(self, *measures: Callable[[], float], pairs: int = 7) -> list[list[float]]:
        """One list of samples for each measure. They take turns at going first, so drift hits all alike."""
        samples: list[list[float]] = [[] for _ in measures]
        turns = list(zip(measures, samples))
        for _ in range(self.pairs or pairs):
            for measure, taken in turns:
                taken.append(measure())
            turns.reverse()
        return samples


@dataclasses.dataclass(frozen=True)
class Trial:
    """Some rows that share their jobs. Each file named TOPIC_rows.py lists its own in TRIALS."""

    name: str
    measure: Callable[[Bench], Iterable[Row]]
    deadline_s: int = 300
