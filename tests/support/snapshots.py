"""The sample snapshots, and ways to make others from them."""

import json

import harness

# Every later release must open these as they are.
SAMPLE = harness.SOURCE / "tests/samples/wrong_tag.v1.jsonl"
EVERY_NAME = harness.SOURCE / "tests/samples/every_name.v1.jsonl"
EXITED_V2 = harness.SOURCE / "tests/samples/rank_exited.v2.jsonl"
EVERY_NAME_V2 = harness.SOURCE / "tests/samples/every_name.v2.jsonl"
PYTHON_V2 = harness.SOURCE / "tests/samples/python_exception.v2.jsonl"
TEXT = SAMPLE.read_text()


def parts_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def text_of(parts, **style):
    return "".join(json.dumps(part, **style) + "\n" for part in parts)


def save(target, path, *options):
    done = harness.mpiwhy("snapshot", target, "-o", path, *options, umask=0)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    return path


def edited(old, new):
    assert old in TEXT
    return TEXT.replace(old, new, 1)


def with_rank_0(**keys):
    return text_of(part | keys if part.get("rank") == 0 else part for part in parts_of(SAMPLE))


def large_job(size, first, keys_of):
    """The sample's rank 0 with the keys `first`, and then ranks with `keys_of(rank)`."""
    head, *parts = parts_of(SAMPLE)
    rank_0 = next(part for part in parts if "rank" in part)
    tables = parts[:parts.index(rank_0)]
    return text_of([head | {"ranks": size}, *tables, rank_0 | first,
                    *({"rank": rank} | keys_of(rank) for rank in range(1, size)), {"end": size}])
