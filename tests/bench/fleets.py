"""`status --all` on many repositories."""

import os
from collections.abc import Iterator

from bench.measure import Bench, Row, time_row
from bench.offsite import DELAY_SECONDS
from support import disks, minio, postgres, proxy
from support.programs import hand_to, is_installed

PROFILES = 50
BACKUPS = 1000


def status_of_all(bench: Bench) -> Iterator[Row]:
    """All profiles name one repository. barge shares nothing between profiles, so it reads that
    repository once for each."""
    if not is_installed(minio.PROGRAM):
        yield Row("`status --all`", "", ["", "", ""], "skipped, since MinIO needs micromamba", True)
        return
    with (disks.loop_disk(bench.directory / "fleet", "4G") as disk,
          minio.running(disk.path / "minio") as server,
          proxy.running(server.port, proxy.Faults(DELAY_SECONDS)) as far):
        hand_to(postgres.USER, disk.path)
        postgres.create_cluster(disk.path / "main")
        os.environ.update(server.environment())
        bench.shell(f"barge init -q -r s3://tests/r; for _ in $(seq {BACKUPS}); do "
                    "barge backup -r s3://tests/r -D fleet/main --trust-timestamps; done")
        (disk.path / "barge.conf").write_text(f"s3-endpoint = http://127.0.0.1:{far}\n" + "".join(
            f"[p{number}]\nrepo = s3://tests/r\n" for number in range(PROFILES)))
        status = "barge status --config fleet/barge.conf >/dev/null"
        one, every = bench.race(f"{status} --profile p0", f"{status} --all")
    yield time_row(f"`status --all`, {PROFILES} profiles of {BACKUPS:,} backups, 30 ms a request",
                   "one profile", one, every, 5)


JOBS = {"status-all": status_of_all}
