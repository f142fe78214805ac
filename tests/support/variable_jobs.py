"""Starts the programs in programs/variables, and reads what `mpiwhy print` says about them."""

import subprocess

import harness
from harness import MPICH, mpiwhy_json, wait_until

PROGRAMS = harness.PROGRAMS / "variables"
SOURCES = {"c": ["values.c"], "c++": ["values.cc"], "fortran": ["model_state.f90", "values.f90"]}


def compile_with(compiler, sources, directory, *flags):
    """Builds with MPICH, whose wrappers take the compiler as an option."""
    suffix = sources[0].suffix
    option = {".c": "-cc", ".cc": "-cxx", ".f90": "-fc"}[suffix]
    program = directory / f"{sources[-1].stem}-{compiler}{''.join(flags)}".replace("/", "")
    subprocess.run([MPICH.tool(harness.COMPILERS[suffix]), f"{option}={harness.need(compiler)}", "-g", *flags, *sources,
                    "-o", program], check=True, cwd=directory)
    return program


def build_values(language, compiler, directory, *flags):
    return compile_with(compiler, [PROGRAMS / name for name in SOURCES[language]], directory, *flags)


def ranks_in_calls(job):
    return {rank for frame in mpiwhy_json("stacks", job.pid)["frames"] for rank in frame["ranks"]
            if frame.get("function") in ("MPI_Recv", "MPI_Barrier")}


def hang(start, program, ranks=3, recorded=False):
    job = start([*MPICH.launcher(ranks), program], recorded)
    job.wait_for_output("ready", ranks)
    wait_until(lambda: len(ranks_in_calls(job)) == ranks, "every rank to wait")
    return job


def by_rank(variable):
    """Each rank's value, or else the kind in angle brackets."""
    found = {rank: group.get("value", f"<{group['kind']}>") for group in variable["groups"] for rank in group["ranks"]}
    return [found[rank] for rank in sorted(found)]


def printed(names, *target):
    """From each name to its value, or to a list of values if the ranks differ."""
    values = {variable["name"]: by_rank(variable) for variable in mpiwhy_json("print", *names, *target)["variables"]}
    return {name: each[0] if len(set(each)) == 1 else each for name, each in values.items()}


def shown(report):
    """The values in a diagnosis, as {name: {value: ranks}}."""
    return {variable["name"]: {group["value"]: group["ranks"] for group in variable["groups"]}
            for variable in report["values"]}
