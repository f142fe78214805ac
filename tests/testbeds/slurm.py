"""Slurm on a test cluster. The last node is the login node and runs the controller; the others run slurmd."""

from harness import need, wait_until

CPUS_PER_NODE = 8
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={login}
SlurmUser=root
StateSaveLocation=/run/local/slurmctld
SlurmdSpoolDir=/run/local
SlurmctldPidFile=/run/local/slurmctld.pid
SlurmdPidFile=/run/local/slurmd.pid
TmpFS=/run/local
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
KillWait=2
ReturnToService=2
NodeName={compute} CPUs={cpus} State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, cluster):
        for program in "mungekey", "munged", "slurmctld", "slurmd", "srun":
            need(program)
        self.cluster = cluster
        *self.compute, self.login = cluster.nodes
        (cluster.directory / "slurm/slurm.conf").write_text(CONFIGURATION.format(
            login=self.login.name, compute=",".join(node.name for node in self.compute), cpus=CPUS_PER_NODE))
        # Slurm must have a cgroup plugin even when it uses none, and this one touches nothing at the start.
        (cluster.directory / "slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        # One munged serves all nodes, through the /run that they share.
        self.login.output("mungekey", "--keyfile=/run/munge/key")
        self.login.output("munged", *(f"--{name}-file=/run/munge/{name}" for name in ("key", "pid", "seed", "log")))
        self.login.start(["slurmctld", "-D", "-i"], recorded=False).wait_for_output("Running as primary controller")
        for node in self.compute:
            node.start(["slurmd", "-D"], recorded=False)
        wait_until(lambda: self.login.run("sinfo", "-h", "-o", "%T").stdout == "idle\n", "Slurm's nodes")

    @staticmethod
    def mpi_option(mpi):
        """With the wrong --mpi option, each rank becomes an MPI job of its own."""
        return "--mpi=pmix" if mpi.name.startswith("openmpi") else "--mpi=pmi2"

    def srun(self, mpi, ranks):
        """Returns an srun command that places ranks on the compute nodes round-robin."""
        nodes = min(ranks, len(self.compute))
        return ["srun", self.mpi_option(mpi), f"--nodes={nodes}", "--distribution=cyclic", f"--ntasks={ranks}"]

    def sbatch(self, *arguments, **options):
        """Submits a batch job, and returns its id."""
        return int(self.login.output("sbatch", "--parsable", *arguments, **options))

    def output(self, job_id):
        """Returns what a batch job has printed so far, unless it chose a file of its own."""
        log = self.cluster.work_directory / f"slurm-{job_id}.out"
        return log.read_text(errors="replace") if log.exists() else ""

    def wait_for_output(self, job_id, text, times=1):
        wait_until(lambda: self.output(job_id).count(text) >= times, f"job {job_id} to print {text!r}")

    def show(self, job_id):
        """Returns the fields of `scontrol show job`, such as JobState and BatchHost."""
        words = self.login.output("scontrol", "show", "job", job_id).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def wait(self, job_id):
        """Returns the exit status of a batch job, or minus the signal that ended it."""
        wait_until(lambda: not self.login.output("squeue", "-h", "-j", job_id), f"job {job_id} to end")
        status, signal = map(int, self.show(job_id)["ExitCode"].split(":"))
        return -signal or status
