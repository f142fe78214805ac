updates = 0


def update(comm):
    global updates
    updates += 1
    comm.allreduce(1)


def finish(comm):
    comm.Barrier()
