#!/bin/bash
# A batch job that ends itself when it deadlocks, and says why in its log:
#
#     sbatch watched.sbatch --mpi=pmix ./app ARGUMENT...
#
# The arguments go to srun. Open MPI needs --mpi=pmix and MPICH --mpi=pmi2, unless that is your site's default.
# mpiwhy must be in your PATH, and at the same place on every node.
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
# Two minutes before the time limit, or on `scancel --batch --signal=USR1 JOB`, report what the job is doing.
#SBATCH --signal=B:USR1@120

# --kill ends the job only on a proven deadlock, with status 124. Add `--timeout 600` to end it also after ten minutes
# without progress. `mpiwhy FILE` explains the saved snapshot later, on any machine.
# Without exec, this shell would get the signal. `mpiexec` can take the place of `srun`.
exec mpiwhy run --kill --save "mpiwhy-$SLURM_JOB_ID.snapshot" -- srun "$@"
