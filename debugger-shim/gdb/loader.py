"""Source this file in gdb to get the `mpi` commands; `help mpi` lists them."""


def load_mpiwhy() -> None:
    # Every script in gdb shares one namespace, so nothing else is global.
    import sys
    from pathlib import Path

    # make fills in relative paths, which stay true when the install is moved.
    here = Path(__file__).resolve().parent
    earlier = sys.path, sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [str(here / "%PACKAGE%"), *sys.path], True
    try:
        from mpiwhy_gdb.commands import register
    finally:
        sys.path, sys.dont_write_bytecode = earlier
    register(mpiwhy=(here / "%BIN%/mpiwhy").resolve(), dll=(here / "%LIB%/libmpiwhy-mqd.so").resolve())


load_mpiwhy()
