"""Programs whose opening comment says how to launch them, and what is wrong with them."""

import re

import harness


def labels_of(source):
    return dict(re.findall(r"^(?: \*|#) (\w+(?: \w+)?): (.*)$", source.read_text(), re.MULTILINE))


def all_labels_of(source, name):
    """A label such as `says` may be given several times."""
    return re.findall(rf"^(?: \*|#|!) {name}: (.*)$", source.read_text(), re.MULTILINE)


def scripts_of(source, label):
    return [source.parent / name for name in labels_of(source).get(label, "").split()]


def command_for(mpi, source, *program):
    labels = labels_of(source)
    if labels.get("launcher") == "other":
        mpi = harness.OPENMPI if mpi is harness.MPICH else harness.MPICH
    return [*mpi.launcher(labels["ranks"]), *labels.get(mpi.name, "").split(), *scripts_of(source, "around rank"),
            *program]
