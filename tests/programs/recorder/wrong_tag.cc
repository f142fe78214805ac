#include <mpi.h>

namespace halo
{

template <typename Cell> struct Border {
    Cell cell{};

    void send(int tag)
    {
        MPI_Send(&cell, sizeof cell, MPI_BYTE, 1, tag, MPI_COMM_WORLD); // the send
    }

    void receive(int tag)
    {
        MPI_Recv(&cell, sizeof cell, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // the receive
    }
};

} // namespace halo

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    halo::Border<double> border;
    if (rank == 0)
        border.send(7);
    else
        border.receive(8);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
