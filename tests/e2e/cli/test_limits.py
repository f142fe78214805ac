"""Input past a limit of docs/reference/limits.md is refused, or cut, within a cap on memory and on CPU time."""

import json
import os
import resource
import struct
import subprocess
from pathlib import Path

import pytest

import harness
import queue_scripts
from harness import MPICH, SANITIZED, mpiwhy, mpiwhy_json, wait_until
from reports import assert_refused
from snapshots import SAMPLE, large_job, edited, parts_of, save, with_rank_0
from core_files import by_gcore

MEGABYTE = 1 << 20
MAX_RANKS = 1 << 22
CPU_S = 5


def capped(*arguments, megabytes=256, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_S,) * 2)
    return mpiwhy(*arguments, preexec_fn=None if SANITIZED else cap, **options)


def with_world(size, *runs):
    world = {"kind": "communicator", "size": size, "run_count": len(runs)}
    return with_rank_0(contexts=[world], runs=runs)


QUEUES_UNKNOWN = {key: value for queue in queue_scripts.QUEUES
                  for key, value in ((queue, None), (f"{queue}_gap", "why"))}
NO_RECORD = dict.fromkeys("recorder callers contexts runs steps channels last_sends operations past_calls".split())
UNREAD = {"presence": "unread", "gap": "why", "threads": None, "comms": None} | QUEUES_UNKNOWN | NO_RECORD


def waiting_in_many_groups(recorded, groups=3000, size=3000):
    """Rank 0 has a wildcard receive in each, and no other rank was read."""
    ids, everyone = [f"{number:x}" for number in range(groups)], {"stride": 1, "count": size}
    record = {"contexts": [{"id": id, "kind": "communicator", "size": size, "run_count": 1} for id in ids],
              "runs": [everyone] * groups,
              "operations": [{"context": at, "kind": "receive", "peer": "any", "call": "f"} for at in range(groups)]}
    queues = {"comms": [{"id": id, "name": "c", "size": size, "members": [everyone]} for id in ids],
              "receives": [{"comm_id": id, "comm": "c", "peer": "any", "status": "pending"} for id in ids]}
    return large_job(size, record if recorded else queues | NO_RECORD, lambda rank: UNREAD if rank == 1 else {})


LONG_LIST = {"threads": [{}] * 1000}
SNAPSHOTS = {
    "ranks": ("4194304 ranks, which is the limit", lambda: edited('"ranks":4', f'"ranks":{MAX_RANKS + 1}')),
    "ranks-announced": ("missing, repeated", lambda: edited('"ranks":4', f'"ranks":{MAX_RANKS}')),
    "frames": ("8192 frames", lambda: edited('"frames":[', '"frames":[' + "1," * 8192)),
    "nested-lists": ("maximum parsing depth", lambda: edited('"frames":[', '"frames":' + "[" * MEGABYTE)),
    "nested-objects": ("maximum parsing depth", lambda: edited('"frames":[', '"frames":' + '{"a":' * MEGABYTE)),
    "long-number": ("is damaged at line", lambda: edited('"pid":', '"pid":' + "9" * MEGABYTE)),
    "long-list": ("more memory than there is", lambda: edited('"frames":[', '"frames":[' + "1," * 8 * MEGABYTE)),
    "rows-a-byte": ("2 for each byte", lambda: large_job(100, LONG_LIST, lambda rank: {})),
    "rows": ("the limit of 67108864", lambda: large_job(70000, LONG_LIST, lambda rank: {"padding": " " * 500})),
    "range": ("members outside the job", lambda: with_world(2**31 - 1, {"stride": 1, "count": 2**31 - 1})),
    "ranges": ("more members than", lambda: with_world(4000, *[{"stride": 1, "count": 4}] * 1000)),
    "recorded-groups": ("more members than the limit", lambda: waiting_in_many_groups(True)),
    "queued-groups": ("more members than the limit", lambda: waiting_in_many_groups(False)),
    "unresolved-peers": ("more members than", lambda: with_world(2**31 - 1, {"first": "none", "count": 2**31 - 1})),
}


@pytest.mark.parametrize("case", [pytest.param(case, marks=[pytest.mark.no_sanitizers] * (case == "long-list"))
                                  for case in SNAPSHOTS])
def test_a_snapshot(case):
    cause, text = SNAPSHOTS[case]
    assert_refused(capped("/dev/stdin", input=text()), cause)


def with_wildcards(size):
    """A small file, in which every rank has 100 receives that the recorder and the library both list."""
    sample = next(part for part in parts_of(SAMPLE) if "contexts" in part)
    world, waiter = sample["contexts"][0] | {"size": size}, sample["threads"][0]["tid"]
    receives = [{"peer": "any", "tag": tag, "call": "MPI_Irecv"} for tag in range(100)]
    first = {"contexts": [world], "runs": [{"stride": 1, "count": size}], "last_sends": [], "channels": [],
             "operations": [receive | {"kind": "receive", "waiter": waiter} for receive in receives],
             "receives": [receive | {"comm_id": world["id"], "comm": "c", "status": "pending"} for receive in receives]}
    return large_job(size, first, lambda rank: {"contexts": [{"local_rank": rank}], "padding": " " * 70})


def test_ranks_that_are_alike_share_their_rows():
    assert capped("stacks", "/dev/stdin", input=with_wildcards(20000), megabytes=96).returncode == 0


@pytest.mark.parametrize("words", ["diagnose", "--json", "--html", "--dot", "queues", "queues --json", "stacks",
                                   "ranks --json", "snapshot -o saved"])
@pytest.mark.no_sanitizers
def test_under_any_cap_there_is_a_report_or_a_refusal(words, tmp_path):
    (tmp_path / "job").write_text(with_wildcards(1000))
    uncapped = mpiwhy(*words.split(), "job", cwd=tmp_path)
    (tmp_path / "saved").unlink(missing_ok=True)
    least = next(size for size in range(4, 256) if capped("--version", megabytes=size).returncode == 0)
    for step in range(40):
        done = capped(*words.split(), "job", megabytes=least + step * step // 2, cwd=tmp_path)
        if done.returncode != 2:
            break
        assert done.stderr.count("\n") == 1 and "more memory than there is" in done.stderr
        assert os.listdir(tmp_path) == ["job"]
    assert step > 0
    assert (done.returncode, len(done.stdout), done.stderr) == (uncapped.returncode, len(uncapped.stdout), "")


@pytest.mark.no_sanitizers
def test_a_control_groups_limit_is_respected_before_linux_kills(tmp_path):
    harness.need_root()
    (tmp_path / "job").write_text(with_wildcards(5000))
    pretend = (f"mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory && "
               f'echo {32 * MEGABYTE} | tee memory.max >memory/memory.limit_in_bytes && exec "$@"')
    done = subprocess.run(["unshare", "--mount", "sh", "-c", pretend, "sh", harness.MPIWHY, tmp_path / "job"],
                          capture_output=True, text=True)
    assert_refused(done, "more memory than there is")


def test_lists_that_are_written_out_keep_within_the_limit(tmp_path):
    (tmp_path / "job").write_text(large_job(100, LONG_LIST, lambda rank: LONG_LIST))
    assert len(mpiwhy_json("ranks", save(tmp_path / "job", tmp_path / "again"))["ranks"]) == 100


@pytest.mark.parametrize("source, megabytes, cause", [
    ("cat /dev/zero", 256, "neither a snapshot nor a core"),
    ("echo '{\"frames\":['; yes 1,", 1024, "256 MB, which is the limit"),
    pytest.param("yes ''", 256, "more memory than there is", marks=pytest.mark.no_sanitizers),
    (f"head -1 {SAMPLE}; yes '{{}}'", 256, "missing, repeated or out of order"),
], ids=["zeros", "object", "blank-lines", "objects"])
def test_an_endless_snapshot(source, megabytes, cause):
    with subprocess.Popen(["sh", "-c", source], stdout=subprocess.PIPE) as endless:
        assert_refused(capped("/dev/stdin", stdin=endless.stdout, megabytes=megabytes), cause)


def test_message_counts_that_claim_billions_of_messages():
    sent = 1 << 40
    sample = json.loads(next(line for line in with_rank_0().splitlines() if '"channels"' in line))
    hashes = f"{int(sample['channels'][0]['sent_hashes'], 16) * sent % 2**64:x}"

    def sending_to(peer):
        return {"channels": [{"peer": peer, "sent": sent, "sent_tags": 7 * sent, "sent_hashes": hashes}]}
    world = {"contexts": [sample["contexts"][0] | {"size": 100}], "runs": [{"stride": 1, "count": 100}],
             "last_sends": []}
    text = large_job(100, world | sending_to(1), lambda rank: sending_to((rank + 1) % 100))
    (rank,) = json.loads(capped("queues", "--json", "--ranks=99", "/dev/stdin", input=text).stdout)["ranks"]
    assert rank["unexpected"][0]["tag"] == 7 and "too many" in rank["unknown"]["unexpected"]


@pytest.mark.parametrize("ranks, cause", [
    ("0-2147483645", "has no rank 2147483645"),
    ("0-" + "9" * 30, "is not a set of ranks"),
    (",".join(map(str, range(40000, 0, -2))), "has no rank 40000"),
], ids=["range", "number", "list"])
def test_a_set_of_ranks(ranks, cause):
    assert_refused(capped("queues", "--ranks", ranks, SAMPLE), cause)


ET_CORE, EM_X86_64, PT_LOAD, PT_NOTE, PN_XNUM = 4, 62, 1, 4, 0xffff


def write_core(path, segments, count=None, size=0):
    """Each segment is a type, an offset, an address and a size. The rest of the file is a hole."""
    with open(path, "wb") as core:
        core.write(struct.pack("<7s9xHHI", b"\x7fELF\2\1\1", ET_CORE, EM_X86_64, 1))
        core.write(struct.pack("<8xQQ4x6H", 128, 64, 64, 56, PN_XNUM, 64, 1, 0))
        core.write(struct.pack("<44xI16x", count or len(segments)))
        core.writelines(struct.pack("<I4xQQ8xQ16x", *segment) for segment in segments)
        core.truncate(max(size, core.tell()))
    return path


CORES = {
    "segments": ("4194304 segments, which is the limit", lambda: ([], MAX_RANKS + 1, 256 * MEGABYTE)),
    "notes": ("256 MB of notes, which is the limit", lambda: ([(PT_NOTE, 4096, 0, 257 * MEGABYTE)], 1, 258 * MEGABYTE)),
    "repeated-notes": ("lacks the process's",
                       lambda: ([(PT_NOTE, MEGABYTE, 0, 8 * MEGABYTE)] * 9999, None, 9 * MEGABYTE)),
    "falling-segments": ("lacks the process's", lambda: ([(PT_LOAD, 0, at, 1) for at in range(400000, 0, -1)],)),
    "huge-segment": ("is cut off", lambda: ([(PT_LOAD, 2**63, 0, 2**64 - 1), (PT_NOTE, 0, 0, 2**64 - 1)],)),
}


@pytest.mark.parametrize("case", CORES)
def test_a_core(case, tmp_path):
    cause, shape = CORES[case]
    assert_refused(capped(write_core(tmp_path / "core", *shape()), megabytes=512), cause)
    (tmp_path / "core").unlink()


def test_a_core_of_too_large_a_job(build, start, tmp_path):
    job = start([*MPICH.launcher(2), "env", "PMI_SIZE=00000002", build(MPICH, "deep_stack.c"), 0], recorded=False)
    job.wait_for_output("ready", 2)
    core, other = by_gcore(job, tmp_path)
    core.write_bytes(core.read_bytes().replace(b"PMI_SIZE=00000002", b"PMI_SIZE=99999999"))
    assert_refused(capped(core, megabytes=512), "4194304 ranks, which is the limit")
    core.unlink()
    other.unlink()


def test_a_layout_without_an_end_is_learned_again(play_script, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    job = play_script(MPICH, queue_scripts.Script().await_arrival())
    path = Path(mpiwhy("learn", job.pid).stdout.split()[-1])

    def make_huge():
        path.touch()
        os.truncate(path, 1 << 36)
    for spoil in lambda: path.symlink_to("/dev/zero"), lambda: os.mkfifo(path), make_huge:
        path.unlink()
        spoil()
        assert "learning where" in capped("queues", job.pid, megabytes=2048).stderr
        assert path.is_file() and path.stat().st_size < MEGABYTE


@pytest.mark.parametrize("depth", [900, 20000], ids=["inlined-frames", "frames"])
def test_a_deep_stack_is_cut_and_the_deadlock_found(depth, build, start, tmp_path):
    job = start([*MPICH.launcher(2), build(MPICH, "deep_stack.c"), depth])
    job.wait_for_output("ready", 2)
    wait_until(lambda: capped(job.pid, megabytes=512).stdout.startswith("deadlock"), "the deadlock")
    saved = save(job.pid, tmp_path / "job")
    harness.end_descendants()
    stacks = [part for part in map(json.loads, saved.read_text().splitlines()) if len(part.get("frames", [])) > 100]
    assert stacks and all((len(stack["frames"]), stack["whole"]) == (8192, False) for stack in stacks)
    assert "deep_stack.c:33" in capped(saved).stdout
    for words in "stacks", "stacks --json", "--html":
        done = capped(*words.split(), saved)
        assert "descend" in done.stdout and not done.stderr
