"""Only rank 0 writes the output, but gathering it needs a call from every rank."""

from mpi4py import MPI

world = MPI.COMM_WORLD


def write_output(energy: float) -> None:
    if world.rank == 0:
        print(world.gather(energy, root=0))


def main() -> None:
    for step in range(1, 100):
        energy = world.allreduce(0.5)
        if step % 20 == 0:
            write_output(energy)


main()
