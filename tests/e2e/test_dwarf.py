"""A DLL gets the right layouts, however the compiler wrote them and wherever the packager put them."""

import contextlib
import http.server
import re
import subprocess
import threading

import pytest

import toy
from harness import need
from roll_call import tracer

NO_TYPES = "the program lacks the toy's types"


def run(*command, cwd):
    return subprocess.check_output([need(command[0]), *command[1:]], cwd=cwd, text=True)


def split_off_debug_file(library, linked):
    debug = library.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", library, debug, cwd=library.parent)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if linked else []), library, cwd=library.parent)
    return debug


def share_with_dwz(library, *options):
    """Moves the types into a file that the library shares with another one."""
    other = toy.build_library(library.with_name("libother.so"), "-O1")
    common = library.with_name("common.debug")
    run("dwz", "-m", common, *options, library, other, cwd=library.parent)
    assert "toy_request" in run("readelf", "--debug-dump=info", common, cwd=library.parent)
    return common


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", path, cwd=path.parent))[1]


@contextlib.contextmanager
def debuginfod(files, on_request):
    """Serves the files by their build ids, on the loopback address alone."""
    served = {f"/buildid/{build_id(path)}/debuginfo": path.read_bytes() for path in files}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            on_request()
            body = served.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def library(tmp_path):
    return toy.build_library(tmp_path / "libmpi.so")


@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -O2 -flto", "-gdwarf64", "-gz",
                                   "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -fdebug-types-section",
                                   "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf"])
def test_forms_of_dwarf(flags, start, toy_dll, tmp_path):
    job = toy.launch(start, toy.build_library(tmp_path / "libmpi.so", *flags.split()))
    toy.assert_all_whole(toy.queues(job, "--dll", toy_dll))


@pytest.mark.parametrize("options", [(), ("--relative",)], ids=["absolute", "relative"])
def test_dwz(options, library, start, toy_dll):
    share_with_dwz(library, *options)
    toy.assert_all_whole(toy.queues(toy.launch(start, library), "--dll", toy_dll))


def test_a_missing_dwz_file_gives_unknown(library, start, toy_dll):
    share_with_dwz(library).unlink()
    toy.assert_unknown(toy.queues(toy.launch(start, library), "--dll", toy_dll)[0], NO_TYPES)


def test_a_separate_debug_file_counts_only_if_it_belongs_to_the_library(library, start, toy_dll, tmp_path):
    debug = split_off_debug_file(library, linked=True)
    job = toy.launch(start, library)
    toy.assert_all_whole(toy.queues(job, "--dll", toy_dll))

    stale = toy.build_library(tmp_path / "libstale.so", "-fpack-struct")
    split_off_debug_file(stale, linked=False).replace(debug)
    toy.assert_unknown(toy.queues(job, "--dll", toy_dll)[0], NO_TYPES)


def test_a_library_replaced_on_disk_is_not_read_from_the_new_file(library, start, toy_dll, tmp_path):
    job = toy.launch(start, library)
    toy.build_library(tmp_path / "libnew.so", "-fpack-struct").replace(library)
    rank = toy.queues(job, "--dll", toy_dll)[0]
    if rank["unknown"]:  # only root can open the file that was replaced
        toy.assert_unknown(rank, NO_TYPES)
    else:
        toy.assert_whole(rank)


@pytest.mark.parametrize("with_dwz", [False, True], ids=["plain", "dwz"])
def test_debuginfod_is_asked_while_no_rank_is_held(with_dwz, library, start, toy_dll, tmp_path):
    files = [share_with_dwz(library)] if with_dwz else []
    files.append(split_off_debug_file(library, linked=False))
    job = toy.launch(start, library)
    tracers = set()
    with debuginfod(files, lambda: tracers.update(map(tracer, job.pids))) as url:
        for path in files:
            path.unlink()
        toy.assert_unknown(toy.queues(job, "--dll", toy_dll)[0], NO_TYPES)
        toy.assert_all_whole(toy.queues(job, "--dll", toy_dll, DEBUGINFOD_URLS=url, no_proxy="127.0.0.1",
                                        DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache")))
    assert tracers == {0}
