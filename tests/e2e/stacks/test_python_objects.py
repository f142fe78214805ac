"""Python's variables and exceptions, compared with what the interpreter says of them, on each version."""

import pytest

import pythons
from harness import mpiwhy_json, wait_until
from pythons import PROGRAMS, callee_of, lines_of, saved_while_stopped

GLOBAL_SCALARS = "step zero negative huge truth tenth hundred tiny large not_a_number infinite wave".split()
LOCAL_SCALARS = "argument own_cell captured residual".split()
OTHERS = ("nothing shadowed text wide data nested nested[-1][3] by_rank[2] point.y self.step self.mesh.width "
          "self.limit Solver.limit with_dict.step with_dict.added sys.maxsize").split()
NUMPY_SCALARS = "single half small flag count pair".split()
SHORTENED = {
    "long_text": "'" + "x" * 80 + "'... (100000 characters)",
    "long_list": "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... (100000 in all)]",
    "cycle": "[[[[[... (1 in all)]]]]]",
    "self": "<Solver object>",
    "phase": "5",
    "::shadowed": "'global'",
    "run::shadowed": "-1",
}
ARRAYS = {
    "grid": "array([[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]], dtype=float64)",
    "grid[2][1]": "5.0",
    "long_array": "array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... (1000 in all)], dtype=int32)",
}
WITHOUT_VALUE = {"deleted": "not_found", "self.computed": "unreadable", "self.mesh.unset": "unreadable",
                 "self.absent": "unreadable", "nested[3]": "unreadable"}


def asleep(job, path):
    def rank_in_sleep():
        rank = saved_while_stopped(job, path)
        return callee_of(rank["threads"][0]["stack"]) == "sleep" and rank
    return wait_until(rank_in_sleep, "the rank to sleep")


def shown(job, names, key="value"):
    variables = mpiwhy_json("print", *names, job.pid)["variables"]
    return {variable["name"]: variable["groups"][0].get(key) for variable in variables}


@pytest.mark.parametrize("python", [*pythons.ALL, pythons.WITH_MPI4PY_4], ids=str)
def test_values_are_those_that_the_interpreter_prints(python, start, tmp_path):
    has_numpy = python in pythons.WITH_NUMPY
    scalars = GLOBAL_SCALARS + LOCAL_SCALARS + NUMPY_SCALARS * has_numpy
    job = pythons.launch(start, [python.executable()], PROGRAMS / "objects.py", *scalars, *OTHERS)
    job.wait_for_output("values ")
    told, = pythons.printed(job, "values ")
    saved = {variable["name"]: variable["value"] for variable in asleep(job, tmp_path / "saved")["variables"]}
    assert {name: saved.get(name) for name in scalars} == {name: told[name] for name in scalars}
    assert "lines" not in str(saved), "a string is saved only when it is asked for"
    for expected in told, SHORTENED | (ARRAYS if has_numpy else {}):
        assert shown(job, expected) == expected
    assert shown(job, WITHOUT_VALUE, "kind") == WITHOUT_VALUE


@pytest.mark.parametrize("python", pythons.ALL, ids=str)
def test_exceptions_are_those_that_the_interpreter_has(python, start, tmp_path):
    for case in "in_finally", "in_generator_below_except", "in_exit_of_with", "uncaught", "already_handled":
        job = pythons.launch(start, [python.executable()], PROGRAMS / "exceptions.py", case)
        job.wait_for_output("error ")
        found = [[error["name"], error["message"], lines_of(error["stack"])]
                 for error in asleep(job, tmp_path / case).get("errors", [])]
        assert (found or [None]) == pythons.printed(job, "error "), case
