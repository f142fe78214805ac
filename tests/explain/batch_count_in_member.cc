/* Rank 0 has one more batch. The count is a member, and the ranks are in different methods of its object.
 * ranks: 3
 * verdict: deadlock
 * culprits: 0
 * says: batches_ = 34 on rank 0, 33 on ranks 1-2
 * never: _M_
 */
#include <memory>
#include <mpi.h>
#include <vector>

class Trainer
{
  public:
    explicit Trainer(int rank) : weights_(10), batches_(rank == 0 ? 34 : 33)
    {
    }

    void train()
    {
        for (int batch = 0; batch < batches_; batch++)
            MPI_Allreduce(MPI_IN_PLACE, weights_.data(), 10, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // NAMED
    }

    void finish()
    {
        MPI_Barrier(MPI_COMM_WORLD); // NAMED
    }

  private:
    std::vector<double> weights_;
    int batches_;
};

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    auto trainer = std::make_unique<Trainer>(rank);
    trainer->train();
    trainer->finish();
    MPI_Finalize();
}
