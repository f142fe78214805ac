"""A DLL gets the right layouts, however the compiler wrote them and wherever the packager put them."""

import contextlib
import http.server
import re
import subprocess
import threading

import pytest

import fake_mpi
from harness import need
from print_rank_ids import tracer

NO_TYPES = "the program lacks the fake MPI's types"


def run(*command, cwd):
    return subprocess.check_output([need(command[0]), *command[1:]], cwd=cwd, text=True)


def split_off_debug_file(library, linked):
    debug = library.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", library, debug, cwd=library.parent)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if linked else []), library, cwd=library.parent)
    return debug


def share_with_dwz(library, *options):
    """Moves the types into a file that the library shares with another one."""
    other = fake_mpi.build_library(library.with_name("libother.so"), "-O1")
    common = library.with_name("common.debug")
    run("dwz", "-m", common, *options, library, other, cwd=library.parent)
    assert "fake_mpi_request" in run("readelf", "--debug-dump=info", common, cwd=library.parent)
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
    return fake_mpi.build_library(tmp_path / "libmpi.so")


@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -O2 -flto", "-gdwarf64", "-gz",
                                   "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -fdebug-types-section",
                                   "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf"])
def test_forms_of_dwarf(flags, start, fake_mpi_dll, tmp_path):
    job = fake_mpi.launch(start, fake_mpi.build_library(tmp_path / "libmpi.so", *flags.split()))
    fake_mpi.assert_all_complete(fake_mpi.queues(job, "--dll", fake_mpi_dll))


@pytest.mark.parametrize("options", [(), ("--relative",)], ids=["absolute", "relative"])
def test_dwz(options, library, start, fake_mpi_dll):
    share_with_dwz(library, *options)
    fake_mpi.assert_all_complete(fake_mpi.queues(fake_mpi.launch(start, library), "--dll", fake_mpi_dll))


def test_a_missing_dwz_file_gives_unknown(library, start, fake_mpi_dll):
    share_with_dwz(library).unlink()
    fake_mpi.assert_unknown(fake_mpi.queues(fake_mpi.launch(start, library), "--dll", fake_mpi_dll)[0], NO_TYPES)


def test_a_separate_debug_file_counts_only_if_it_belongs_to_the_library(library, start, fake_mpi_dll, tmp_path):
    debug = split_off_debug_file(library, linked=True)
    job = fake_mpi.launch(start, library)
    fake_mpi.assert_all_complete(fake_mpi.queues(job, "--dll", fake_mpi_dll))

    stale = fake_mpi.build_library(tmp_path / "libstale.so", "-fpack-struct")
    split_off_debug_file(stale, linked=False).replace(debug)
    fake_mpi.assert_unknown(fake_mpi.queues(job, "--dll", fake_mpi_dll)[0], NO_TYPES)


def test_a_library_replaced_on_disk_is_not_read_from_the_new_file(library, start, fake_mpi_dll, tmp_path):
    job = fake_mpi.launch(start, library)
    fake_mpi.build_library(tmp_path / "libnew.so", "-fpack-struct").replace(library)
    rank = fake_mpi.queues(job, "--dll", fake_mpi_dll)[0]
    if rank["unknown"]:  # only root can open the file that was replaced
        fake_mpi.assert_unknown(rank, NO_TYPES)
    else:
        fake_mpi.assert_complete(rank)


@pytest.mark.parametrize("with_dwz", [False, True], ids=["plain", "dwz"])
def test_debuginfod_is_asked_while_no_rank_is_stopped(with_dwz, library, start, fake_mpi_dll, tmp_path):
    files = [share_with_dwz(library)] if with_dwz else []
    files.append(split_off_debug_file(library, linked=False))
    job = fake_mpi.launch(start, library)
    tracers = set()
    with debuginfod(files, lambda: tracers.update(map(tracer, job.pids))) as url:
        for path in files:
            path.unlink()
        fake_mpi.assert_unknown(fake_mpi.queues(job, "--dll", fake_mpi_dll)[0], NO_TYPES)
        ranks = fake_mpi.queues(job, "--dll", fake_mpi_dll, DEBUGINFOD_URLS=url, no_proxy="127.0.0.1",
                                DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))
        fake_mpi.assert_all_complete(ranks)
    assert tracers == {0}
