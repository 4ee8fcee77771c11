"""The share of a command's processor time that only one core at a time can work off.

barge names its threads after the stage that they are running, so `perf` can tell the stages apart.
"""

import collections
import contextlib
import shlex
import statistics
import sys
from collections.abc import Iterator

from bench import workloads
from bench.backups import Contest, running_contest
from bench.copies import ssh_server
from bench.measure import Bench, Row
from bench.offsite import empty_disk

PARALLEL = ("barge job", "barge pool")
STAGES = {"barge stage 0": "plan", "barge stage 2": "accept", "barge stage 4": "place or commit",
          "barge stage 6": "commit", "barge write": "write", "barge sync": "sync behind"}
PROFILE = "perf record -q -e cpu-clock -F 2000 -o profile --"


def find_largest_share(bench: Bench) -> tuple[float, str]:
    """In the last profile. Each end of a copy has its own stages, and ssh is not barge."""
    bench.shell("perf script -i profile -F comm,pid,tid >samples; rm profile")
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for line in (bench.directory / "samples").read_text().splitlines():
        name, ids = line.strip().rsplit(maxsplit=1)
        process, thread = ids.split("/")
        if name in STAGES:
            counts[STAGES[name], process] += 1
        elif name in PARALLEL:
            counts["", ""] += 1
        elif name.startswith("barge"):
            counts["main thread" if thread == process else "lone thread", thread] += 1
    shares = [(count / counts.total(), name) for (name, _), count in counts.most_common() if name]
    print(f"  {counts.total() / 2000:.2f} s: "
          + ", ".join(f"{name} {share:.1%}" for share, name in shares[:6]), file=sys.stderr)
    return shares[0]


def list_commands(contest: Contest, tree: str) -> Iterator[tuple[str, str, str]]:
    """Each job's name, what prepares a run of it, and its arguments."""
    server = shlex.quote(contest.server.conninfo)
    yield "`create`", "", f"create -o archive {tree}"
    yield "`extract`", "", "extract -i archive -C out"
    for job, is_encrypted in (("", False), (", encrypted", True)):
        def place(name: str, option: str = "--key-file") -> str:
            return f"contest/{name}" + f" {option} contest/{name}.key" * is_encrypted

        def init(name: str) -> str:
            return (f"rm -rf contest/{name} contest/{name}.key; "
                    f"barge init -q -r {place(name)} {'--encrypt' * is_encrypted}")

        yield f"`backup`{job}", init("one"), f"backup -r {place('one')} -d {server}"
        yield f"`restore`{job}", "", f"restore -r {place('one')} -D out/main"
        yield f"`verify`{job}", "", f"verify -r {place('one')}"
        yield (f"`sync`{job}", init("two"),
               f"sync -r {place('one')} --to {place('two', '--to-key-file')}")


def measure(bench: Bench, command: str, before: str) -> tuple[float, str]:
    turns = []
    for _ in range(bench.rounds):
        with empty_disk(bench) if "out" in command else contextlib.nullcontext():
            bench.shell(f"{before or ':'}; {command}")
            turns.append(find_largest_share(bench))
    return statistics.median_low(turns)


def serial_shares(bench: Bench) -> Iterator[Row]:
    for tree, most in ((workloads.tenants(bench), 0.06), (workloads.big(bench), 0.03)):
        with running_contest(bench, tree) as contest, ssh_server(bench):
            contest.server.configure(archive_command="true")
            jobs = [(job, before, f"{PROFILE} barge {arguments} -q")
                    for job, before, arguments in list_commands(contest, tree)]
            # The remote end is a child of sshd, so the whole machine is profiled.
            jobs[2:2] = [(f"`{copy}`", "", f"{PROFILE.replace('-q', '-q -a')} barge {copy} -q "
                          f"--ssh-config sshd/ssh_config {tree} db1:{bench.directory}/out/copy")
                         for copy in ("copy", "copy --connections 4")]
            for job, before, command in jobs:
                print(f"  {job}, {tree}", file=sys.stderr)
                share, name = measure(bench, command, before)
                yield Row(f"largest serial share of {job}, {tree}", name,
                          ["", f"{share:.1%}", f"work for {1 / share:.0f} cores"],
                          f"at most {most:.0%}", share <= most)
        bench.shell("rm archive samples")


JOBS = {"stages": serial_shares}
