#include "mpir/recorder/neighbors.h"

static bool find_in_grid(word comm, struct neighbors *ret)
{
    int dimensions = 0;
    if (mpi.Cartdim_get(comm, &dimensions) != MPI_SUCCEEDED || dimensions > MAX_NEIGHBORS / 2)
        return false;
    for (ret->count = 0; ret->count < 2 * dimensions; ret->count += 2) {
        int *pair = &ret->ranks[ret->count];
        if (mpi.Cart_shift(comm, ret->count / 2, 1, pair, pair + 1) != MPI_SUCCEEDED)
            return false;
    }
    return true;
}

static bool find_in_graph(word comm, int rank, struct neighbors *ret)
{
    return mpi.Graph_neighbors_count(comm, rank, &ret->count) == MPI_SUCCEEDED &&
           ret->count <= MAX_NEIGHBORS &&
           mpi.Graph_neighbors(comm, rank, ret->count, ret->ranks) == MPI_SUCCEEDED;
}

static bool find_in_distributed_graph(word comm, struct neighbors *sources, struct neighbors *destinations)
{
    int is_weighted, weights[2][MAX_NEIGHBORS];
    return mpi.Dist_graph_neighbors_count(comm, &sources->count, &destinations->count, &is_weighted) ==
               MPI_SUCCEEDED &&
           sources->count <= MAX_NEIGHBORS && destinations->count <= MAX_NEIGHBORS &&
           mpi.Dist_graph_neighbors(comm, sources->count, sources->ranks, weights[0], destinations->count,
                                    destinations->ranks, weights[1]) == MPI_SUCCEEDED;
}

bool neighbors_find(word comm, int rank, struct neighbors *sources_ret, struct neighbors *destinations_ret)
{
    int topology = MPI_RANK_UNDEFINED;
    if (!abi.has_topologies || mpi.Topo_test(comm, &topology) != MPI_SUCCEEDED)
        return false;
    if (topology == abi.topology_distributed)
        return find_in_distributed_graph(comm, sources_ret, destinations_ret);
    bool found = topology == abi.topology_grid
                     ? find_in_grid(comm, sources_ret)
                     : topology == abi.topology_graph && find_in_graph(comm, rank, sources_ret);
    if (found)
        *destinations_ret = *sources_ret;
    return found;
}
