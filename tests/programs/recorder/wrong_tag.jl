# Calls MPICH as MPI.jl does. The handles are those of MPICH's mpi.h.
const libmpi = ARGS[1]
const COMM_WORLD = Cint(0x44000000)
const INT = Cint(0x4c000405)

rank, cell, status = Ref{Cint}(), Cint[0], zeros(Cint, 5)
ccall((:MPI_Init, libmpi), Cint, (Ptr{Cvoid}, Ptr{Cvoid}), C_NULL, C_NULL)
ccall((:MPI_Comm_rank, libmpi), Cint, (Cint, Ref{Cint}), COMM_WORLD, rank)
if rank[] == 0
    ccall((:MPI_Send, libmpi), Cint, (Ptr{Cint}, Cint, Cint, Cint, Cint, Cint), cell, 1, INT, 1, 7, COMM_WORLD)
else
    ccall((:MPI_Recv, libmpi), Cint, (Ptr{Cint}, Cint, Cint, Cint, Cint, Cint, Ptr{Cint}),
          cell, 1, INT, 0, 8, COMM_WORLD, status)
end
ccall((:MPI_Barrier, libmpi), Cint, (Cint,), COMM_WORLD)
