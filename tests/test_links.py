"""Every link in the manual leads somewhere, every path that is named exists, and the README leads to every page."""

import collections
import fnmatch
import os
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1]
THIS_FILE = "tests/test_links.py"
FENCED_CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"(`+).*?\1", re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]*)[^)]*\)|^\[[^]]+\]: +(\S+)", re.MULTILINE)
DOCS_PATH = re.compile(r"(?<![\w/.-])docs/[\w./-]*\w(?:#[\w-]+)?")
CODE_PATH = re.compile(r"`((?:bench|common|debugger-shim|examples|man|mpir|mqd|tests)/[^` :]*|test_\w+\.(?:py|c))`")

# A word in capitals, such as NAME, and the files that the reader of docs/internals/extending.md is told to write.
PLACEHOLDER = re.compile(r"\b[A-Z]{4,}(?![A-Z]|\.md)|receive_from_self")


def read_tree(top):
    """Maps the path of each file of the project to its text, which is empty for a binary file."""
    if (top / ".git").exists():
        listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                                         cwd=top, text=True)
        paths = [top / name for name in listed.split("\0")]
    else:
        paths = list(top.rglob("*"))
    contents = {str(path.relative_to(top)): path.read_bytes() for path in paths if path.is_file()}
    return {name: "" if b"\0" in data else data.decode(errors="replace") for name, data in contents.items()}


def pages(tree):
    return [name for name in tree if name.endswith(".md")]


def anchors(text):
    """The anchors that GitHub gives to a page's headings. It numbers a heading that is repeated."""
    seen = collections.Counter()
    for heading in re.findall(r"^#+ (.*)", FENCED_CODE.sub("", text), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading)
        anchor = re.sub(r"[^\w -]", "", words).lower().replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links(tree, page):
    """Yields each relative link of a page as a path from the top of the tree, with its anchor if it has one."""
    for inline, by_reference in LINK.findall(INLINE_CODE.sub("", FENCED_CODE.sub("", tree[page]))):
        path, mark, anchor = (inline or by_reference).partition("#")
        if not re.match(r"\w+:", path):
            yield (os.path.normpath(Path(page).parent / path) if path else page) + mark + anchor


def exists(tree, target):
    path, _, anchor = target.partition("#")
    if anchor:
        return path.endswith(".md") and anchor in anchors(tree.get(path, ""))
    return path in tree or any(name.startswith(path + "/") for name in tree)


def broken_links(tree):
    return [(page, target) for page in pages(tree) for target in links(tree, page) if not exists(tree, target)]


def missing_docs(tree):
    """Paths under docs/ that a comment, a message, a test or a man page names."""
    return [(name, target) for name, text in tree.items() if name != THIS_FILE
            for target in DOCS_PATH.findall(text) if not exists(tree, target)]


def missing_code(tree):
    """Files that a page names in backquotes. A name may be a pattern, or a module without its .c or .h."""
    def is_found(path):
        patterns = path, path.rstrip("/") + "/*", path + ".[ch]", "tests/" + path, "tests/*/" + path
        return PLACEHOLDER.search(path) or any(fnmatch.filter(tree, pattern) for pattern in patterns)
    return [(page, path) for page in pages(tree) for path in CODE_PATH.findall(tree[page]) if not is_found(path)]


def unreachable_pages(tree):
    reached = ["README.md"]
    for page in reached:
        targets = {target.partition("#")[0] for target in links(tree, page)}
        reached += targets.intersection(pages(tree)).difference(reached)
    return sorted(set(pages(tree)).difference(reached))


CHECKS = [broken_links, missing_docs, missing_code, unreachable_pages]
VALID_TREE = {
    "README.md": "[a](docs/a.md#the---kill-option), [again](docs/a.md#twice-1), [web](https://example.org/x), "
                 "[dir](mqd), `[not](a-link)`, `mqd/scan`, `mqd/NAME.c`\n",
    "docs/a.md": "## The `--kill` option\n## Twice\n## Twice\n[up](../README.md) [here](#twice)\n"
                 "```sh\n# comment\n```\n",
    "mqd/scan.c": "/* See docs/a.md. */\n",
}


@pytest.fixture(scope="module")
def tree():
    return read_tree(SOURCE)


@pytest.mark.parametrize("check", CHECKS)
def test_the_project_has_no(check, tree):
    assert "docs/guide/first-hang.md" in pages(tree)
    assert check(tree) == []


@pytest.mark.parametrize("check, name, addition, found", [
    (broken_links, "README.md", "[x](docs/b.md)", ("README.md", "docs/b.md")),
    (broken_links, "README.md", "![x](b.png)", ("README.md", "b.png")),
    (broken_links, "README.md", "[x]: b.md", ("README.md", "b.md")),
    (broken_links, "README.md", "[`x`](docs/a.md#thrice)", ("README.md", "docs/a.md#thrice")),
    (broken_links, "docs/a.md", "[x](#comment)", ("docs/a.md", "docs/a.md#comment")),
    (broken_links, "docs/a.md", "[x](README.md)", ("docs/a.md", "docs/README.md")),
    (missing_docs, "mqd/scan.c", 'puts("see docs/b.md.");', ("mqd/scan.c", "docs/b.md")),
    (missing_docs, "man/mpiwhy.1", ".Pa docs/a.md#thrice", ("man/mpiwhy.1", "docs/a.md#thrice")),
    (missing_code, "docs/a.md", "`mqd/gone.c`", ("docs/a.md", "mqd/gone.c")),
    (missing_code, "docs/a.md", "`test_gone.py`", ("docs/a.md", "test_gone.py")),
    (unreachable_pages, "docs/b.md", "[itself](b.md) [up](../README.md)", "docs/b.md"),
])
def test_a_planted_fault_is_found(check, name, addition, found):
    assert check(VALID_TREE) == []
    assert check(VALID_TREE | {name: VALID_TREE.get(name, "") + addition}) == [found]
