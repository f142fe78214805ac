"""mpiwhy prints the messages that the troubleshooting page quotes."""

import re
import subprocess

from harness import MPICH, MPIWHY, TIMEOUT_S, SOURCE, link_statically, mpiwhy, need, wait_until

PAGE = (SOURCE / "docs/guide/troubleshooting.md").read_text()
EXAMPLE = SOURCE / "examples/wrong_tag.c"


def report_with(text, job):
    return wait_until(lambda: text in (report := mpiwhy(job.pid).stdout) and report, repr(text))


def test_a_program_without_lines_and_a_container_without_ptrace(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, EXAMPLE, "-g0")])
    report = report_with("deadlock: ", job)
    assert "compile it with -g" in report and report.splitlines()[-1] in PAGE
    offset = re.search(r"MPI_Recv .*\n +wrong_tag\+(0x\w+) in main", report)[1]
    place = subprocess.check_output([need("addr2line"), "-e", build(MPICH, EXAMPLE), offset], text=True)
    assert "wrong_tag.c:16" in place

    done = subprocess.run([build(MPICH, "no_ptrace.c"), MPIWHY, str(job.pid)], capture_output=True, text=True,
                          timeout=TIMEOUT_S)
    assert done.returncode == 2 and "no permission to inspect" in done.stderr
    assert done.stderr in PAGE or "yama" in done.stderr


def test_a_statically_linked_program(start, tmp_path):
    job = start([*MPICH.launcher(2), link_statically(EXAMPLE, tmp_path)])
    report = wait_until(lambda: (text := mpiwhy(job.pid).stdout) and text in PAGE and text, "the documented report")
    # A rank may be caught in MPI's own code, which is in the program's file, or in a shared transport.
    assert {mpiwhy(job.pid).stdout for _ in range(3)} == {report}


def test_each_quoted_message_is_in_the_source():
    """The first column of a table of messages. Numbers are left out, since the source has a format in their place."""
    sources = [path for top in ("common", "debugger-shim", "mpir", "mqd") for path in (SOURCE / top).rglob("*.[ch]")]
    strings = re.sub(r'"\s+"', "", "".join(path.read_text() for path in sources))
    ours = re.sub(r"## The example does not start.*", "", PAGE, flags=re.DOTALL)
    cells = re.findall(r"^\| (`.*?) \|", ours, re.MULTILINE)
    messages = [message for cell in cells for _, message in re.findall(r"(`+)(.*?)\1(?!`)", cell)]
    assert len(messages) > 10
    assert [message for message in messages if message.strip().rstrip("0123456789") not in strings] == []
