# Rank 2 makes one more step. Its counters are in an object and in another module.
# ranks: 3
# verdict: deadlock | stalled
# culprits: 2
# says: self\.step = 11 on rank 2, 10 on ranks 0-1
# says: model_state[.:] ?updates = 11 on rank 2
# never: (?m)sim\.step|^not a number|^infinite
# only: openmpi
from math import inf, nan

from mpi4py import MPI

from modules import model_state


class Simulation:
    def __init__(self, comm):
        self.comm = comm
        self.step = 0
        self.limit = inf
        self.is_valid = self.limit is not nan
        self.last = 11 if comm.rank == 2 else 10

    def advance(self):
        self.step += 1
        model_state.update(self.comm)  # NAMED

    def run(self):
        while self.step < self.last:
            self.advance()
        model_state.finish(self.comm)  # NAMED


sim = Simulation(MPI.COMM_WORLD)
sim.run()
