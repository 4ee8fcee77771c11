"""What a delay costs on each kind of store, and SFTP beside restic."""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from bench.backups import Contest, running_contest
from bench.measure import Bench, Row, speed_row, time_row
from bench.offsite import DELAY_SECONDS, empty_disk
from support import buckets, disks, http_proxy, proxy, sshd
from support.programs import is_installed

NAMES = {"s3": "MinIO", "garage": "Garage", "azure": "Azurite", "google": "Google's stand-in"}
DELAYED = ("30 ms a request", 1.3)
NARROW = ("30 ms and 5 MB/s a connection", 1.5)


def race_near_and_far(contest: Contest, name: str, places: list[str],
                      clear: Callable[[], object], peers: tuple[str, ...] = (),
                      limits: tuple[str, float] = DELAYED) -> Iterator[Row]:
    """`places` are the options for one repository without the delay and with it. `peers` are
    restic's commands to make a repository, to back up and to restore, with the delay. `limits`
    are the words for the delay, and the ratio that is required."""
    bench = contest.bench
    turns = 0

    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        nonlocal turns
        if peers and turns % 3 == 2:
            bench.shell(peers[0])
        else:
            clear()
            bench.shell(f"barge init -q {places[0]} 2>/dev/null")
        turns += 1
        bench.shell("sync")
        disks.drop_caches()
        yield

    settings: list[Callable[[], AbstractContextManager[None]]] = [cold, lambda: empty_disk(bench)]
    commands = [contest.backup, "barge restore --quiet --repo contest/barge -D out/main"]
    for index, job in enumerate(["first `backup`", "`restore`"]):
        near, far, *peer = bench.race(
            *(commands[index].replace("--repo contest/barge", place) for place in places),
            *peers[index + 1:index + 2], setting=settings[index])
        yield time_row(f"{job}, {name}, {limits[0]}", "no delay", near, far, limits[1])
        if peer:
            yield speed_row(f"{job}, {name}, 30 ms a request", "restic", peer[0], far, 3)


def in_bucket(kind: str, bench: Bench, is_narrow: bool = False) -> Iterator[Row]:
    if not is_installed(buckets.PROGRAMS[kind]):
        yield Row(NAMES[kind], "", ["", "", ""], "skipped, since its server needs micromamba", True)
        return
    os.environ["XDG_STATE_HOME"] = str(bench.directory / "contest")
    with (running_contest(bench) as contest, buckets.running(kind, contest.home / kind) as bucket,
          http_proxy.running(bucket.port) as near, http_proxy.running(bucket.port) as far):
        far.delay_seconds = DELAY_SECONDS
        far.bytes_per_second = 5e6 if is_narrow else 0
        places = []
        for name, network in (("near", near), ("far", far)):
            buckets.write_credentials(contest.home / name, bucket.variables_for(network.port))
            places.append(f"--repo {bucket.url}/main --credentials contest/{name}")
        yield from race_near_and_far(
            contest, NAMES[kind], places, lambda: list(map(bucket.delete, bucket.names("main/"))),
            limits=NARROW if is_narrow else DELAYED)


def over_sftp(bench: Bench) -> Iterator[Row]:
    with (running_contest(bench) as contest, sshd.running(contest.home / "sshd") as server,
          proxy.running(server.port, proxy.Faults()) as near,
          proxy.running(server.port, proxy.Faults(DELAY_SECONDS)) as far):
        home = contest.home
        places = [f"--repo sftp://db1:{port}{home}/far --ssh-config {server.client_config}"
                  for port in (near, far)]
        restic = (f"RESTIC_PASSWORD=bench restic -q --cache-dir {home}/cache "
                  f"-r sftp:db1:{home}/restic "
                  f"-o sftp.command='ssh -F {server.client_config} -p {far} -s db1 sftp'")
        yield from race_near_and_far(
            contest, "SFTP", places, lambda: shutil.rmtree(home / "far", ignore_errors=True),
            (f"rm -rf {home}/restic {home}/cache; {restic} init",
             f"{restic} backup --exclude pg_wal {contest.server.directory}",
             f"{restic} restore latest --target out/main; sync -f out"))


JOBS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    **{f"store-{kind}": functools.partial(in_bucket, kind) for kind in NAMES},
    "store-narrow": functools.partial(in_bucket, "s3", is_narrow=True), "store-sftp": over_sftp}
