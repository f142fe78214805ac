"""Programs whose opening comment says how to launch them, and what is wrong with them."""

import re


def labels_of(source):
    return dict(re.findall(r"^ \* (\w+): (.*)$", source.read_text(), re.MULTILINE))


def command_for(mpi, source, program):
    labels = labels_of(source)
    return [*mpi.launcher(labels["ranks"]), *labels.get(mpi.name, "").split(), program]
