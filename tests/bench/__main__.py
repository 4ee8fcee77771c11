import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from bench import (archives, backups, chart, copies, fleets, histories, increments, offsite,
                   other_tools, receivers, scale, sizes, stages, starts, stores, streams)
from bench.measure import Bench, Row
from support import offline
from support.programs import BUILD, IS_ROOT

JOBS = {**archives.JOBS, **copies.JOBS, **backups.JOBS, **other_tools.JOBS, **fleets.JOBS,
        **histories.JOBS, **increments.JOBS, **offsite.JOBS, **receivers.JOBS, **scale.JOBS,
        **sizes.JOBS, **stages.JOBS, **starts.JOBS, **stores.JOBS, **streams.JOBS}
# The jobs of the first table in docs/performance.md, and those on memory and serial stages.
MAIN_JOBS = [*archives.JOBS, *copies.JOBS, "backup", "other-tools", "backup-guided",
             *histories.JOBS, "restore-start", "commit-rate", "commit-latency", "backup-cost",
             "store-narrow", "stages", "tiny-directories", "many-files"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("jobs", nargs="*", metavar="JOB",
                        help=f"{', '.join(MAIN_JOBS)} (these are the default), "
                        + ", ".join(job for job in JOBS if job not in MAIN_JOBS))
    parser.add_argument("--all", action="store_true", help="run every job")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each takes (default: 3)")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the workloads in DIR, and use those that are there")
    options = parser.parse_args()
    if unknown := [job for job in options.jobs if job not in JOBS]:
        parser.error(f"there is no job {unknown[0]}: choose from {', '.join(JOBS)}")
    if options.rounds < 3:
        parser.error("a median needs at least 3 rounds")
    if not IS_ROOT:
        parser.error("dropping caches and mounting disks need root")

    offline.turn_off_the_clouds()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = options.keep or Path(tempfile.mkdtemp(prefix="barge-bench-", dir="/var/tmp"))
    directory.mkdir(parents=True, exist_ok=True)
    directory.chmod(0o755)
    bench = Bench(directory.resolve(), options.rounds)
    bench.shell("pgbackrest version; restic version")
    print("| Job | Peer | Peer's figure | barge | Ratio | Required |\n|---|---|---|---|---|---|")
    rows: list[Row] = []
    try:
        for job in JOBS if options.all else options.jobs or MAIN_JOBS:
            print(f"bench: {job}, at {time.strftime('%X')}", file=sys.stderr)
            for row in JOBS[job](bench):
                print(row, flush=True)
                rows.append(row)
                if row.speeds:  # A run takes hours, and one that is cut short keeps its chart.
                    chart.draw(rows, BUILD.parent / "performance.svg")
        if any(row.speeds for row in rows):
            print(f"bench: the chart is in {BUILD.parent}/performance.svg", file=sys.stderr)
    finally:
        if not options.keep:
            shutil.rmtree(directory)


main()
