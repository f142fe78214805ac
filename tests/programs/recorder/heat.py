"""Jacobi iteration on a strip of a plate, with halo exchanges, reductions and pickled messages."""

import sys

import numpy
from mpi4py import MPI

comm = MPI.COMM_WORLD
above = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
below = comm.rank + 1 if comm.rank + 1 < comm.size else MPI.PROC_NULL
plate = numpy.zeros((66, 256))
plate[:, 0] = 100 + comm.rank

for step in range(int(sys.argv[1])):
    MPI.Request.Waitall([comm.Irecv(plate[0], above), comm.Irecv(plate[-1], below),
                         comm.Isend(plate[1], above), comm.Isend(plate[-2], below)])
    plate[1:-1, 1:-1] = (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]) / 4
    if step % 10 == 0:
        heat = comm.allreduce(plate[1:-1].sum())
        if comm.rank > 0:
            comm.send({"step": step, "warmest": plate[1:-1, 1].max()}, dest=0)
        elif step < 100:
            print("heat", heat, [comm.recv(source=rank) for rank in range(1, comm.size)])
        else:
            for rank in range(1, comm.size):
                comm.recv(source=rank)
