"""No file includes a header of a higher layer, or of another part of its own."""

import re
from pathlib import Path

from harness import SOURCE

# Lowest first. Each part is a regular expression for paths, and a file belongs to the longest match.
LAYERS = [
    [r"mqd/((counts|count_sums|record|journal|mqsx?)\.h|sources\.def)", r"mpir/\w+_protocol\.",
     r"mpir/recorder/(calls\.def|traits\.h)", r"common/(library_names\.h|python_(layout|lines)\.)",
     r"debugger-shim/causes/causes\.def"],
    ["common/", "mqd/", "mpir/recorder/"],
    ["mpir/launchers/", "debugger-shim/target/", "debugger-shim/learn/learner/"],
    ["mpir/starter/", "debugger-shim/learn/", "debugger-shim/snapshot/"],
    ["debugger-shim/mqs_host/", "debugger-shim/python/", "debugger-shim/variables/", "debugger-shim/diagnose/"],
    ["debugger-shim/collect/", "debugger-shim/scheduler/", "debugger-shim/report/"],
    ["debugger-shim/cluster/", "debugger-shim/report/text/", "debugger-shim/causes/"],
    ["debugger-shim/report/graph/", "debugger-shim/anomaly/"],
    ["debugger-shim/inspect/", "debugger-shim/report/html/"],
    ["debugger-shim/watch/"],
    ["debugger-shim/cli/"],
]
HEIGHTS = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def part_of(path):
    matches = [(match.end(), part) for part in HEIGHTS if (match := re.match(part, path))]
    assert matches, f"{path} is in no layer"
    return max(matches)[1]


def may_include(path, header):
    return part_of(header) == part_of(path) or HEIGHTS[part_of(header)] < HEIGHTS[part_of(path)]


def includes():
    for top in "common", "mpir", "mqd", "debugger-shim":
        for source in (SOURCE / top).rglob("*.[ch]"):
            for name in re.findall(r'^#\s*include "(.*\.(?:[ch]|def))"', source.read_text(), re.MULTILINE):
                header = name if (SOURCE / name).exists() else Path("debugger-shim", name)
                yield str(source.relative_to(SOURCE)), str(header)


def test_includes_point_down():
    found = list(includes())
    assert ("debugger-shim/report/format_waits.h", "debugger-shim/diagnose/diagnose.h") in found
    assert [pair for pair in found if not may_include(*pair)] == []


def test_an_upward_or_sideways_include_is_refused():
    assert not may_include("debugger-shim/diagnose/deadlock.c", "debugger-shim/report/format.h")
    assert not may_include("mpir/recorder/call.c", "common/rankset.h")


def test_the_architecture_page_names_every_directory():
    page = (SOURCE / "docs/internals/architecture.md").read_text()
    directories = {str(Path(path).parent) for path, _ in includes()}
    assert [name for name in directories if f"`{name}/`" not in page] == []
