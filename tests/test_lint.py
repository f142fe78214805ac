"""tests/lint fails on a finding of any one linter."""

import shutil
import subprocess

import pytest

from harness import BUILD, SOURCE, need

pytestmark = pytest.mark.slow

LINTERS = "clang-format", "clang-tidy", "flake8", "mypy", "shellcheck", "mandoc", "eslint", "tsc"
CLEAN = {
    "a.c": '#include "a.h"\n\nint one(int x)\n{\n    return x - 1;\n}\n',
    "a.h": "#define TWICE(x) (2 * (x))\n",
    "a.py": "def one(x: int) -> int:\n    return x\n",
    "a.js": "/** @param {number} x */\nfunction isOne(x) {\n    return x === 1;\n}\n",
    "script": '#!/bin/sh\necho "$1"\n',
    "man/a.1": ".TH A 1 2020-01-01\n.SH NAME\na \\- b\n",
}


def lint(tree, files, *names):
    for linter in LINTERS:
        need(linter)
    for name in "tests", "man":
        (tree / name).mkdir()
    for name in "tests/lint", ".clang-format", ".clang-tidy", ".flake8", ".eslintrc.json":
        shutil.copy(SOURCE / name, tree / name)
    for name, text in files.items():
        (tree / name).write_text(text)
    return subprocess.run([tree / "tests/lint", BUILD, *names], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True)


def test_clean_files_pass(tmp_path):
    done = lint(tmp_path, CLEAN, *CLEAN)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("linted, changed, old, new, finding", [
    ("a.c", "a.c", "x - 1", "x-1", "clang-format"),
    ("a.c", "a.c", "x - 1", "x - x", "misc-redundant-expression"),
    ("a.c", "a.h", "(2 * (x))", "2 * x", "bugprone-macro-parentheses"),
    ("a.py", "a.py", "return x", "return  x", "E271"),
    ("a.py", "a.py", " -> int", "", "no-untyped-def"),
    ("a.js", "a.js", "===", "==", "eqeqeq"),
    ("a.js", "a.js", "number", "string", "TS2367"),
    ("script", "script", '"$1"', "$1", "SC2086"),
    ("man/a.1", "man/a.1", ".SH", ".XY", "unknown macro"),
    ("absent.txt", "a.c", "", "", "absent.txt"),
])
def test_a_finding_fails(linted, changed, old, new, finding, tmp_path):
    done = lint(tmp_path, CLEAN | {changed: CLEAN[changed].replace(old, new)}, linted)
    assert done.returncode != 0 and finding in done.stdout
