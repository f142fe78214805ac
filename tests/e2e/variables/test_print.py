"""`mpiwhy print` on real jobs in C, C++ and Fortran, and on their snapshots and cores."""

import subprocess

import pytest

import snapshots
from core_files import by_gcore
from gdb_session import debug, through_mpiwhy
from harness import MPICH, mpiwhy, mpiwhy_json, wait_until
from variable_jobs import PROGRAMS, build_values, by_rank, compile_with, hang, printed, shown

C = {
    "patches": ["237", "236", "237"], "calls": ["237", "236", "237"], "main::step": "17", "shadowed": "2",
    "declared_later": "<not_found>", "label": r'"two\nlines\x1b[2J"', "grid->coarser->nx": "32", "grid.shift": "-3",
    "*grid.coarser": "{nx = 32, periodic = 0, shift = 0, spacing = [0, 0, 0], coarser = 0x0}",
    "grid.coarser.coarser.nx": "<unreadable>", "fine.spacing[2]": "1e-09", "fine.spacing[3]": "<unreadable>",
    "table": "[[1, 2, 3], [4, 5, 6]]", "table[1]": "[4, 5, 6]", "table[1][2]": "6", "secret": '"not saved unasked"',
    "values.c::tolerance": "0.001", "::cells_in_all": "-7", "big": "18446744073709551615", "phase": "1 (SOLVE)",
    "converged": "true", "residual": ["0.1", "0.1", "nan"],
}
CXX = {
    "settings::retries": "3", "Solver::instances": "1", "name": '"a name that is too long to be kept inline"',
    "note": '"short"', "weights": "[0.5, 1.5, 2.5]", "solver.weights[1]": "1.5", "weights[3]": "<unreadable>",
    "this->iteration": ["40", "41", "42"], "inherited": "11", "exchange::peer": ["1", "2", "0"],
    "dims[1]": "5", "owned->inherited": "11",
}
FORTRAN = {
    "NSTEP": ["171", "170", "171"], "restarted": ["false", "true", "false"], "Model_State::cfl": "0.25",
    "wave": "(1.5, -2)", "field": "[1, 11, 21, 2, 12, 22, 3, 13, ...] (3 x 4 elements)", "field(0,3)": "3",
    "field(3,1)": "<unreadable>", "unallocated": "<unreadable>", "title": '"gyre"', "grid%depth(20)": "2000",
    "GRID%KIND": '"ocean"', "width": "2", "column": "[11, 12, 13, 14]", "column(4)": "14", "label": '"salt"',
    "extra": "<unreadable>", "calls": "1", "nlevels": "30",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("language, compiler, expected", [
    ("c", "gcc", C), ("c", "clang", C), ("c++", "g++", CXX), ("c++", "clang++", CXX), ("fortran", "gfortran", FORTRAN),
], ids=["gcc", "clang", "g++", "clang++", "gfortran"])
def test_each_kind_of_variable(language, compiler, expected, level, start, tmp_path):
    job = hang(start, build_values(language, compiler, tmp_path, level), recorded=level == "-O2")
    if compiler == "clang":  # its debug info does not say which inlined function has the static variable
        expected = {name: value for name, value in expected.items() if name != "calls"}
    assert printed(expected, job.pid) == expected


def test_what_optimized_code_has_lost_is_said(start, tmp_path):
    job = hang(start, build_values("c", "gcc", tmp_path, "-O2"))
    assert printed(["used_up"], job.pid) == {"used_up": "<optimized_out>"}
    assert "<optimized out>" in mpiwhy("print", "used_up", job.pid).stdout


def test_the_address_of_a_fortran_argument_comes_from_the_caller(start, tmp_path):
    job = hang(start, build_values("fortran", "gfortran", tmp_path, "-O2", "-fno-inline"))
    assert printed(["exchange::rank"], job.pid) == {"exchange::rank": ["0", "1", "2"]}


@pytest.mark.parametrize("flags", [["-gdwarf-2"], ["-gdwarf-4", "-O1"], ["-O2", "-flto"], ["-gsplit-dwarf"],
                                   ["-no-pie"]], ids=" ".join)
def test_other_forms_of_debug_info(flags, start, tmp_path):
    job = hang(start, build_values("c", "gcc", tmp_path, *flags))
    expected = {name: C[name] for name in ("patches", "grid.shift", "label", "converged", "fine.spacing[2]")}
    assert printed(expected, job.pid) == expected


def test_the_command_line_the_snapshot_and_the_cores(start, tmp_path):
    job = hang(start, build_values("c", "gcc", tmp_path, "-O0"))
    text = mpiwhy("print", "patches", "label", "never_set", job.pid, "--ranks", "1-2").stdout
    assert [line.split() for line in text.splitlines()[:3]] == [
        ["NAME", "RANKS", "IN", "VALUE"], ["patches", "1", "wait_for_others", "236"], ["2", "wait_for_others", "237"]]
    assert "\033" not in text and "perhaps not set" in text
    assert printed(["counts"], job.pid)["counts"][2] == "[0, 1, 4, 9, 16, 25, 36, 49, ...] (12 elements)"

    done = mpiwhy("print", "patches", "pathces", job.pid)
    assert done.returncode == 2 and "236" in done.stdout and "no rank has a variable 'pathces'" in done.stderr
    for words, error in ([job.pid], "no variable to print"), (["a+b", job.pid], "not the name of a variable"):
        done = mpiwhy("print", *words)
        assert done.returncode == 2 and error in done.stderr

    plain = snapshots.save(job.pid, tmp_path / "plain")
    assert "not saved unasked" not in plain.read_text() and "lines" not in plain.read_text()
    (tmp_path / "step").write_text("a file with the name of a variable")
    done = mpiwhy("print", "step", "main::residual", "plain", cwd=tmp_path)
    assert done.returncode == 0 and "17" in done.stdout and "nan" in done.stdout
    assert printed(["grid.nx", "grid->nx"], plain) == {"grid.nx": "64", "grid->nx": "64"}
    done = mpiwhy("print", "secret", plain)
    assert done.returncode == 2 and "--variable 'secret'" in done.stderr

    full = snapshots.save(job.pid, tmp_path / "full", "--variable", "secret", "--variable=table[1]")
    assert printed(["secret", "table[1]"], full) == {"secret": C["secret"], "table[1]": C["table[1]"]}
    assert "not saved unasked" not in snapshots.save(full, tmp_path / "copy").read_text()
    assert "not saved unasked" not in mpiwhy("--html", full).stdout

    in_gdb, misused, _ = debug(through_mpiwhy(job.pid), "mpi attach 1", "mpi print patches table[1] 1", "mpi print")[1:]
    assert "236" in in_gdb and "237" not in in_gdb and "[4, 5, 6]" in in_gdb and "which variables?" in misused

    assert printed(C, *by_gcore(job, tmp_path)) == C


def test_a_program_without_debug_info(start, tmp_path):
    job = hang(start, build_values("c", "gcc", tmp_path, "-g0"))
    done = mpiwhy("print", "patches", job.pid)
    assert done.returncode == 2 and "-g" in done.stderr


def test_the_global_of_a_library_that_the_executable_has_moved(start, tmp_path):
    (tmp_path / "library.c").write_text("int sweeps = 1; static int hidden = 5; int *both[] = { &sweeps, &hidden };")
    (tmp_path / "other.c").write_text("static int hidden = 6; int *other = &hidden;")
    (tmp_path / "main.c").write_text("""
        #include <mpi.h>
        #include <stdio.h>
        extern int sweeps;
        int main(void) {
            char large[1 << 20];
            int beyond_the_copy = 9;
            MPI_Init(0, 0);
            sweeps = 2;
            puts("ready");
            fflush(stdout);
            MPI_Recv(large, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }""")
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "library.c", "other.c", "-o", "library.so"], check=True,
                   cwd=tmp_path)
    job = hang(start, compile_with("gcc", [tmp_path / "main.c", tmp_path / "library.so"], tmp_path, "-O0"), ranks=2)
    expected = {"sweeps": "2", "*both[0]": "2", "hidden": "<unreadable>", "other.c::hidden": "6",
                "beyond_the_copy": "9"}
    assert printed(expected, job.pid) == expected


def test_names_reach_the_agents(cluster, tmp_path):
    node1 = cluster.nodes[0]
    job = node1.start([*cluster.launcher(MPICH, 3), build_values("fortran", "gfortran", tmp_path, "-O2")])
    job.wait_for_output("ready", 3)

    def values():
        return [by_rank(each) for each in node1.mpiwhy_json("print", "nstep", "grid%kind", job.pid)["variables"]]
    assert values() == [FORTRAN["NSTEP"], ['"ocean"'] * 3]
    report = wait_until(lambda: (report := node1.mpiwhy_json(job.pid))["findings"] and report, "the job to hang")
    assert shown(report)["nstep"] == {"170": [1], "171": [0, 2]}


def test_an_old_snapshot_has_none():
    assert mpiwhy_json(snapshots.SAMPLE)["values"] == []
    done = mpiwhy("print", "step", snapshots.SAMPLE)
    assert done.returncode == 2 and "not in the snapshot" in done.stderr


@pytest.mark.parametrize("compiler, library_flags", [("gcc", []), ("gcc", ["-mtls-dialect=gnu2"]),
                                                     ("clang", ["-ftls-model=initial-exec"])])
def test_thread_local_variables(compiler, library_flags, start, tmp_path):
    (tmp_path / "library.c").write_text("""
        __thread long sweeps = 1;
        static __thread int hidden;
        int set(int value) { sweeps = value; return hidden += value + 1; }""")
    subprocess.run([compiler, "-g", "-shared", "-fPIC", *library_flags, "library.c", "-o", "library.so"], check=True,
                   cwd=tmp_path)
    job = hang(start, compile_with(compiler, [PROGRAMS / "thread_local.c", tmp_path / "library.so"], tmp_path, "-O1"),
               ranks=1)
    expected = {"count": "20", "pair.second": "21", "calls": "22", "sweeps": "23", "hidden": "24"}
    assert printed(expected, job.pid) == expected
    if not library_flags:
        [core] = by_gcore(job, tmp_path)
        assert printed(expected, core) == expected
        core.unlink()


def test_a_missing_file_is_not_taken_for_a_variable():
    done = mpiwhy("print", "step", "missing.json")
    assert done.returncode == 2 and "no snapshot or core file 'missing.json'" in done.stderr
    assert "'reply.json' is not in the snapshot" in mpiwhy("print", "reply.json", snapshots.SAMPLE).stderr
