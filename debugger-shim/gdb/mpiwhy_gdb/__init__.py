"""The `mpi` commands of gdb."""
