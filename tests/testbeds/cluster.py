"""A cluster of nodes node1..nodeN. Each has its own network, host name, pids, clock, /dev/shm, $TMPDIR and sshd.

Other files are shared, as on a real cluster, and `ssh node2` works with no options.
"""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
from pathlib import Path

import harness
from harness import MPIWHY, TIMEOUT_S, descendants, need, wait_until

SCRIPTS = Path(__file__).resolve().parent
NAMESPACES = ["--net", "--uts", "--mount", "--ipc", "--pid"]
HAS_TIME_NAMESPACES = Path("/proc/self/ns/time").exists()
CLOCK_STEP_S = 100_000


def inner_pid(outer):
    """The pid that a process has on its node, or None if it has ended."""
    with contextlib.suppress(OSError):
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{outer}/status").read_text().splitlines())
        return None if "zombie" in fields["State"] else int(fields["NSpid"].split()[-1])
    return None


def read_link(path):
    with contextlib.suppress(OSError):
        return os.readlink(path)
    return None


def boot(command, **options):
    return subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)


def await_boot(process):
    assert process.stdout.readline() == b"up\n", f"{process.args} failed"


class NodeJob(harness.Job):
    """`pid` is the command's pid on its node. `process` is only the nsenter around it, so send signals with `kill`."""

    def __init__(self, node, command, log, env=None, cwd=None):
        pid_file = log.with_suffix(".pid")
        writing_pid = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file, *command]
        super().__init__(node.command(writing_pid, env, cwd), log)
        self.node = node
        self.pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the job's pid"))

    def kill(self, number):
        self.node.kill(self.pid, number)


class Node:
    def __init__(self, cluster, number):
        self.cluster = cluster
        self.name = f"node{number}"
        self.address = f"10.213.0.{number}"
        self.clock_offset_s = number * CLOCK_STEP_S if HAS_TIME_NAMESPACES else 0
        self.unshare = None
        self.init = None

    def power_on(self, switch_network):
        offset = self.clock_offset_s
        clock = ["--time", "--monotonic", offset, "--boottime", offset] if offset else []
        self.unshare = boot([*self.cluster.on_switch, "unshare", *NAMESPACES, *clock, "--mount-proc", "--kill-child",
                             SCRIPTS / "boot_node.sh", self.cluster.directory, self.name, self.address, switch_network],
                            pass_fds=[switch_network])

    def await_power_on(self):
        await_boot(self.unshare)
        self.init = descendants(self.unshare.pid)[0]

    def power_off(self):
        """Kills every process of the node. Its peers get no sign of that, as after a power failure."""
        self.disconnect()
        os.kill(self.init, signal.SIGKILL)

    def command(self, command, env=None, cwd=None):
        """Wraps a command so that it runs on this node. That needs no network, so it works on a disconnected node."""
        variables = [f"{name}={value}" for name, value in (self.cluster.environment | (env or {})).items()]
        clock = ["--time"] if self.clock_offset_s else []
        return list(map(str, ["nsenter", "--target", self.init, *NAMESPACES, *clock,
                              "env", "--chdir", cwd or self.cluster.work_directory, *variables, *command]))

    def run(self, *command, env=None, cwd=None, **options):
        options = {"capture_output": True, "text": True, "timeout": TIMEOUT_S} | options
        return subprocess.run(self.command(command, env, cwd), **options)

    def output(self, *command, **options):
        done = self.run(*command, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, command, recorded=True, **options):
        """Starts a job on this node, as the `start` fixture does on the test's own machine."""
        starter = [MPIWHY, "run", "--"] if recorded else []
        return NodeJob(self, [*starter, *command], self.cluster.new_log(self.name), **options)

    def mpiwhy(self, *arguments, **options):
        return self.run(MPIWHY, *arguments, **options)

    def mpiwhy_json(self, *arguments, **options):
        done = self.mpiwhy(*arguments, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def processes(self):
        """Maps the pid of each living process here to the pid by which the test itself knows it."""
        namespace = read_link(f"/proc/{self.init}/ns/pid")
        ours = [outer for outer in descendants(os.getpid()) if read_link(f"/proc/{outer}/ns/pid") == namespace]
        return {pid: outer for outer in ours if (pid := inner_pid(outer))}

    def pids(self, program):
        """Lists the processes that run a program, which is given by its path or its file's name."""
        paths = {pid: Path(read_link(f"/proc/{outer}/exe") or "") for pid, outer in self.processes().items()}
        return sorted(pid for pid, path in paths.items() if str(program) in (str(path), path.name))

    def proc(self, pid):
        return Path(f"/proc/{self.init}/root/proc/{pid}")

    def kill(self, pid, number=signal.SIGKILL):
        os.kill(self.processes()[pid], number)

    def hide(self, directory):
        """Makes a directory empty on this node alone."""
        self.output("mount", "-t", "tmpfs", "tmpfs", directory)

    def replace(self, path, substitute):
        """Shows another file at `path` on this node alone."""
        self.output("mount", "--bind", substitute, path)

    def disconnect(self):
        """Drops all packets to and from this node."""
        self.cluster.configure_switch("ip", "link", "set", self.name, "nomaster")

    def reconnect(self):
        self.cluster.configure_switch("ip", "link", "set", self.name, "master", "switch")

    def limit_bandwidth(self, bytes_per_second):
        """Limits the rate at which this node sends."""
        self.output("tc", "qdisc", "replace", "dev", "eth0", "root", "tbf", "rate", f"{bytes_per_second}bps",
                    "burst", "1600", "limit", "10m")


class Cluster:
    """The cluster's processes descend from the test's process, so they end with the test."""

    def __init__(self, work_directory, count):
        harness.need_root()
        for program in "ip", "tc", "ssh", "/usr/sbin/sshd":
            need(program)
        self.work_directory = work_directory
        self.directory = work_directory / "cluster"
        self.nodes = [Node(self, number) for number in range(1, count + 1)]
        self.logs = 0
        # With equal host names and pids, the files of two clusters' jobs would collide in a shared /tmp.
        self.environment = {"TMPDIR": "/run/local", "HOME": self.directory / "home",
                            "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
                            "SLURM_CONF": self.directory / "slurm/slurm.conf"}
        self.write_configuration()
        self.switch = boot(["unshare", "--net", "--mount", SCRIPTS / "boot_switch.sh", self.directory])
        await_boot(self.switch)
        self.on_switch = ["nsenter", "--target", str(self.switch.pid), "--net", "--mount"]
        with open(f"/proc/{self.switch.pid}/ns/net") as network:
            for node in self.nodes:
                node.power_on(network.fileno())
        for node in self.nodes:
            node.await_power_on()

    def write_configuration(self):
        for name in "home", "slurm":
            (self.directory / name).mkdir(parents=True)
        key = self.directory / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        variables = " ".join(f'"{name}={value}"' for name, value in self.environment.items())
        files = {
            "hosts": ["127.0.0.1 localhost", *(f"{node.address} {node.name}" for node in self.nodes)],
            "slurm/slurm.conf": [],
            "known_hosts": ["* " + key.with_suffix(".pub").read_text()],
            # The default key exchange takes ten times as long.
            "ssh_config": [f"IdentityFile {key}", f"UserKnownHostsFile {self.directory}/known_hosts", "BatchMode yes",
                           "CheckHostIP no", "UpdateHostKeys no", "KexAlgorithms curve25519-sha256"],
            "sshd_config": [f"HostKey {key}", f"AuthorizedKeysFile {key}.pub", "StrictModes no", "UsePAM no",
                            "PidFile /run/local/sshd.pid", "PasswordAuthentication no", f"SetEnv {variables}"],
        }
        for name, lines in files.items():
            (self.directory / name).write_text("\n".join(lines) + "\n")

    def configure_switch(self, *command):
        subprocess.run([*self.on_switch, *command], check=True)

    def new_log(self, name):
        self.logs += 1
        return self.work_directory / f"{name}-job{self.logs}.log"

    def node(self, name):
        return next(node for node in self.nodes if node.name == name)

    def launcher(self, mpi, ranks, nodes=None):
        """Returns an mpiexec command that places ranks on the nodes round-robin, over ssh."""
        names = [node.name for node in nodes or self.nodes]
        if mpi.name.startswith("openmpi"):
            options = "--host", ",".join(f"{name}:{ranks}" for name in names), "--map-by", "node", "--bind-to", "none"
        else:
            options = "-hosts", ",".join(names)
        return dataclasses.replace(mpi, options=(*mpi.options, *options)).launcher(ranks)

    def at_login(self, script):
        """Makes every later ssh login run this shell code first, for example to print a banner."""
        (self.directory / "home/.bashrc").write_text(script)
