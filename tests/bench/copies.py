"""copy over an sshd on loopback, beside rsync and tar. Both ends share the machine."""

import contextlib
import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

from bench import workloads
from bench.measure import Bench, Row, speed_row, time_row
from support import disks, proxy, sshd
from support.programs import TOOLS, run

PAGE = 8192


@contextlib.contextmanager
def ssh_server(bench: Bench) -> Iterator[sshd.Sshd]:
    bench.shell("rm -rf sshd")
    with sshd.running(bench.directory / "sshd") as server:
        yield server


def barge_copy(bench: Bench, options: str = "", host: str = "db1") -> str:
    return (f"barge copy --ssh-config sshd/ssh_config {options} {workloads.tenants(bench)} "
            f"{host}:{bench.directory}/out/copy")


def copy(bench: Bench) -> Iterator[Row]:
    @contextlib.contextmanager
    def cold_onto_empty_disk() -> Iterator[None]:
        with disks.loop_disk(bench.directory / "out", "8G"):
            disks.drop_caches()
            yield

    tree, out, ssh = workloads.tenants(bench), bench.directory / "out", "ssh -F sshd/ssh_config"
    far_away = proxy.Faults(round_trip_seconds=0.04)
    with ssh_server(bench) as server, proxy.running(server.port, far_away) as port:
        server.configure_client(f"Host far\nPort {port}")
        rsync, tar, default, openssh, far = bench.race(
            f"rsync -a -e '{ssh}' {tree} db1:{out}; sync -f out",
            f"tar c {tree} | zstd -1 -T0 | {ssh} db1 'zstd -d | tar x -C {out}'; sync -f out",
            barge_copy(bench), barge_copy(bench, "--ssh openssh"), barge_copy(bench, host="far"),
            setting=cold_onto_empty_disk)
    job = "`copy`, tenants, cold"
    yield speed_row(job, "`rsync -a`", rsync, default, 2.3)
    yield speed_row(job, "`tar | zstd | ssh`", tar, default, 1)
    yield time_row(f"{job}, libssh2 (the default)", "`--ssh openssh`", openssh, default, 1.1)
    yield time_row(f"{job}, 40 ms round trip", "no delay", default, far, 1.3)


def spoil_pages(root: Path, share: float) -> None:
    """Leaves sizes and times as they were."""
    generator = random.Random(1)
    for path in sorted(path for path in root.rglob("*") if path.is_file()):
        status = path.stat()
        if pages := [page for page in range(status.st_size // PAGE) if generator.random() < share]:
            with path.open("r+b") as file:
                for page in pages:
                    os.pwrite(file.fileno(), generator.randbytes(8), page * PAGE)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def delta(bench: Bench) -> Iterator[Row]:
    def megabytes_sent(options: str) -> float:
        bench.shell(barge_copy(bench, f"--json {options}") + " > result")
        return float(json.loads((bench.directory / "result").read_text())["bytes_sent"]) / 1e6

    with ssh_server(bench), disks.loop_disk(bench.directory / "out", "8G") as disk:
        whole = megabytes_sent("")
        spoil_pages(disk.path / "copy", 0.01)
        changes = megabytes_sent("--delta")
        run(TOOLS / "same-tree", bench.directory / workloads.tenants(bench), disk.path / "copy")
    yield Row("sent by `copy --delta`, tenants, 1% of pages differ", "a whole `copy`",
              [f"{whole:.1f} MB", f"{changes:.1f} MB", f"{changes / whole:.1%} of it"],
              "at most 3%", changes / whole <= 0.03)


JOBS = {"copy": copy, "delta": delta}
