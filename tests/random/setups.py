"""The MPIs and transports that random programs run on."""

import dataclasses

import harness


@dataclasses.dataclass(frozen=True)
class Setup:
    name: str
    share: int  # of the seeds
    mpi: harness.Mpi
    settings: dict = dataclasses.field(default_factory=dict)
    without: tuple = ()  # what fails here without mpiwhy too
    has_outages: bool = False


def mca(**parameters):
    """Else Open MPI spends 0.2 s looking for network cards, and spins on a core that another rank needs."""
    usual = {"pml": "ob1", "osc": "^ucx", "mpi_yield_when_idle": 1, "hwloc_base_binding_policy": "none"}
    return {f"OMPI_MCA_{name}": str(value) for name, value in (usual | parameters).items()}


OPENMPI_TCP = mca(btl="self,tcp", btl_tcp_if_include="lo")
CH3_TCP = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME": "127.0.0.1"}
# MPICH 4.0 delivers wrong data in this call on a directed graph.
NOT_IN_MPICH4 = ("neighbor_alltoallw",)
# 4.0.3 drops the buffer of MPI_Bsend before it runs MPI_Finalize's callbacks.
NOT_IN_CH3 = (*NOT_IN_MPICH4, "finalize")

# Debian's MPICH is not run over TCP, where it can hang in MPI_Finalize by itself.
SETUPS = [
    Setup("mpich", 6, harness.MPICH, without=NOT_IN_MPICH4),
    Setup("openmpi", 3, harness.OPENMPI, mca(btl="self,vader")),
    # With no barrier in MPI_Finalize, a rank that is done exits.
    Setup("openmpi-exits", 2, harness.OPENMPI, mca(btl="self,vader") | {"OMPI_MCA_async_mpi_finalize": "1"}),
    Setup("openmpi-tcp", 3, harness.OPENMPI, OPENMPI_TCP, ("window with threads",), has_outages=True),
    Setup("openmpi-ucx", 1, harness.over_ucx(harness.OPENMPI), mca(btl="self,vader")),
    Setup("mpich5", 1, harness.MPICH5),
    Setup("mpich-ch3", 1, harness.MPICH_CH3, without=NOT_IN_CH3),
    Setup("mpich-ch3-tcp", 1, harness.MPICH_CH3, CH3_TCP, NOT_IN_CH3, has_outages=True),
    # Two large puts with holes, to one target, can wait for ever.
    Setup("openmpi5", 1, harness.OPENMPI5, mca(btl="self,sm"), ("slow put",)),
    Setup("openmpi5-tcp", 1, harness.OPENMPI5, OPENMPI_TCP, has_outages=True),
]


def setup_of(seed):
    turns = [setup for setup in SETUPS for _ in range(setup.share)]
    return turns[seed % len(turns)]
