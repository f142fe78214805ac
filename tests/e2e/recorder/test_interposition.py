"""The recorder's symbols change nothing about what a program finds or calls."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, MPICH, mpiwhy_json, need
from recording import assert_balanced, compile_library, compile_plain, dumping_records, library_of, read_records

RECORDER = BUILD / ".libs/libmpiwhy-recorder.so"
SERIAL_OUTPUT = "mark 42, 12 arguments in place\n"


def output_of(*command, preload=()):
    return subprocess.run(command, env={"LD_PRELOAD": ":".join(map(str, preload))}, check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def linking(library):
    return ["-Wl,--no-as-needed", f"-l:{library}"] if library else []


@pytest.fixture
def plugin_host(tmp_path):
    return compile_plain("plugin_host.c", tmp_path / "plugin_host")


@pytest.mark.parametrize("library, weak", [(None, "0 0 0 0 0"), ("libmpi.so.40", "1 0 0 0 0"),
                                           ("libmpich.so.12", "1 1 1 0 0")])
@pytest.mark.parametrize("as_plugin", [False, True], ids=["program", "plugin"])
def test_functions_that_mpi_lacks_stay_missing(library, weak, as_plugin, plugin_host, tmp_path):
    if as_plugin:
        command = plugin_host, compile_library("feature_probe.c", tmp_path / "probe.so", *linking(library)), "probe"
    else:
        command = [compile_plain("feature_probe.c", tmp_path / "probe", "-fPIC", *linking(library))]
    bare = output_of(*command)
    assert f"weak: {weak}\n" in bare
    assert output_of(*command, preload=[RECORDER]) == bare


def test_only_a_process_with_mpi_names_the_dll_and_it_does_before_init():
    script = "from ctypes import *; print(string_at(CDLL(None).MPIR_dll_name).decode())"
    assert output_of(sys.executable, "-c", script, preload=[RECORDER]) == "\n"
    named = output_of(sys.executable, "-c", script, preload=[RECORDER, library_of(MPICH)])
    assert Path(named.strip()).is_file()


def test_another_wrapper_of_dlsym_is_still_asked(tmp_path):
    hook = compile_library("dlsym_hook.c", tmp_path / "hook.so")
    probe = compile_plain("feature_probe.c", tmp_path / "probe")
    assert "default puts: found 0" in output_of(probe, preload=[RECORDER, hook])


@pytest.mark.parametrize("stubs_first", [True, False], ids=["stubs-first", "mpi-first"])
def test_serial_stubs_and_mpi_in_one_process_keep_their_callers(stubs_first, plugin_host, build, start, tmp_path):
    stubs = compile_library("serial_mpi.c", tmp_path / "libstubs.so")
    serial = [compile_library("serial_user.c", tmp_path / "serial.so", stubs), "use_serial_mpi"]
    parallel = [build(MPICH, "recorder/ring.c", "-shared", "-fPIC"), "main"]
    plugins = serial + parallel if stubs_first else parallel + serial
    job = start([*MPICH.launcher(2), plugin_host, *plugins], env=dumping_records(tmp_path))
    assert (job.wait(), job.output()) == (0, 2 * SERIAL_OUTPUT)
    assert_balanced(read_records(tmp_path), 2)


def test_unknown_abi_passes_through_unrecorded(start, tmp_path):
    library = compile_library("serial_mpi.c", tmp_path / "libmpi.so", "-DPROFILING")
    job = start([*MPICH.launcher(1), compile_plain("serial_user.c", tmp_path / "program", library), "wait"])
    job.wait_for_output(SERIAL_OUTPUT)
    [rank] = mpiwhy_json("queues", job.pid)["ranks"]
    assert rank["sends"] is None and "ABI" in rank["unknown"]["sends"]


def test_unknown_abi_is_not_taken_for_the_one_that_it_is_built_on(start, tmp_path):
    library = compile_library("serial_mpi.c", tmp_path / "libmpi.so", "-DPROFILING", *linking(library_of(MPICH)))
    job = start([*MPICH.launcher(1), compile_plain("serial_user.c", tmp_path / "program", library)],
                env=dumping_records(tmp_path))
    assert (job.wait(), job.output()) == (0, SERIAL_OUTPUT)
    assert read_records(tmp_path) == {}


def test_call_before_init_fails_under_its_own_name(mpi, build, start):
    job = start([*mpi.launcher(1), build(mpi, "recorder/ring.c", "-DFORGET_INIT")])
    assert job.wait() != 0
    assert "Send" in job.output() and "Type_size" not in job.output()


@pytest.mark.parametrize("source", ["ring.c", "ring.f90"])
@pytest.mark.parametrize("ahead", [True, False], ids=["ahead", "behind"])
def test_eztrace_and_the_recorder_both_see_each_call_once(mpi, source, ahead, build, start, tmp_path):
    env, eztrace = dumping_records(tmp_path), [need("eztrace"), "-t", mpi.name]
    if not ahead:
        env = {"LD_PRELOAD": f"libeztrace-lib.so:libeztrace-{mpi.name}.so:{env['LD_PRELOAD']}",
               "EZTRACE_TRACE": mpi.name}
    program = build(mpi, f"recorder/{source}")
    # As the launcher's own preload, eztrace would trace the launcher too.
    preload = ["sh", "-c", f'LD_PRELOAD=$LD_PRELOAD:{env.pop("LD_PRELOAD")} exec "$@"', "sh"]
    job = start([*mpi.launcher(2), *preload, *(eztrace if ahead else []), program], env=env)
    assert job.wait() == 0, job.output()

    trace = output_of(need("otf2-print"), tmp_path / "ring_trace/eztrace_log.otf2")
    assert (trace.count("\nMPI_SEND "), trace.count("\nMPI_RECV ")) == (10, 10)
    records = read_records(tmp_path)
    assert_balanced(records, 2)
    # In the other direction, eztrace sends messages of its own to compare clocks.
    assert [channel["sent"][0] for channel in records["channel"] if channel["rank"] == 0] == [5]
