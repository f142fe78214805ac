"""Waits for a message in code whose file is on a file system that never answers. Needs root."""
import ctypes
import os

CLONE_NEWNS, MS_REC_PRIVATE = 0x20000, 0x44000
libc = ctypes.CDLL(None)
os.mkdir("silent")
path = os.path.abspath("silent")
options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0"
assert libc.unshare(CLONE_NEWNS) == 0 and libc.mount(None, b"/", None, MS_REC_PRIVATE, None) == 0
assert libc.mount(b"silent", path.encode(), b"fuse", 0, options.encode()) == 0

from mpi4py import MPI  # noqa: E402

print("ready", flush=True)
exec(compile("MPI.COMM_WORLD.recv()", f"{path}/solver.py", "exec"), {"MPI": MPI})
