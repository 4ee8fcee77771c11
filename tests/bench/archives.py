"""create and extract, beside tar and zstd. Whatever is written is timed until it is durable."""

import contextlib
from collections.abc import Iterator

from bench import workloads
from bench.measure import Bench, Row, Setting, size_row, speed_row
from support import disks

TAR_ZSTD = "`tar | zstd -1 -T0`"


def create_commands(tree: str) -> list[str]:
    return [f"tar c {tree} | zstd -q -1 -T0 -o peer.archive; sync -f peer.archive",
            f"barge create -o barge.archive {tree}"]


def remove_archives(bench: Bench) -> None:
    bench.shell("rm -f peer.archive barge.archive; sync")


def reading(bench: Bench, warm_tree: str | None = None) -> Setting:
    """Cold, unless a tree is named. That is read afresh each time: Linux drops idle pages."""
    @contextlib.contextmanager
    def setting() -> Iterator[None]:
        remove_archives(bench)
        if warm_tree:
            bench.shell(f"tar c {warm_tree} | cat >/dev/null")
        else:
            disks.drop_caches()
        yield
        remove_archives(bench)

    return setting


def create_cold(bench: Bench) -> Iterator[Row]:
    peer, barge = bench.race(*create_commands(workloads.tenants(bench)), setting=reading(bench))
    yield speed_row("`create`, tenants, cold", TAR_ZSTD, peer, barge, 2.5)


def create_warm(bench: Bench) -> Iterator[Row]:
    tree = workloads.tenants(bench)
    peer, barge = bench.race(*create_commands(tree), setting=reading(bench, tree))
    yield speed_row("`create`, tenants, warm", TAR_ZSTD, peer, barge, 2)


def create_slow(bench: Bench) -> Iterator[Row]:
    tree = workloads.tenants(bench)
    with disks.slow_disk(bench.directory / "slow"):
        bench.shell(f"cp -a {tree} slow/")
        peer, barge = bench.race(f"tar cf peer.archive slow/{tree}; sync -f peer.archive",
                                 f"barge create -o barge.archive slow/{tree}",
                                 setting=reading(bench))
    yield speed_row("`create`, tenants, slow disk", "`tar`", peer, barge, 20)


def create_big(bench: Bench) -> Iterator[Row]:
    tree = workloads.big(bench)
    peer, barge = bench.race(*create_commands(tree), setting=reading(bench, tree))
    yield speed_row("`create`, big, warm", TAR_ZSTD, peer, barge, 1.1)


@contextlib.contextmanager
def both_archives(bench: Bench) -> Iterator[None]:
    remove_archives(bench)
    for command in create_commands(workloads.tenants(bench)):
        bench.shell(command)
    yield
    remove_archives(bench)


def size(bench: Bench) -> Iterator[Row]:
    with both_archives(bench):
        peer, barge = ((bench.directory / f"{name}.archive").stat().st_size
                       for name in ("peer", "barge"))
    yield size_row("archive size, tenants", TAR_ZSTD, peer, barge, 1.03)


def extract(bench: Bench) -> Iterator[Row]:
    @contextlib.contextmanager
    def empty_disk() -> Iterator[None]:
        with disks.loop_disk(bench.directory / "out", "8G"):
            bench.shell("cat peer.archive barge.archive >/dev/null; sync")
            yield

    with both_archives(bench):
        peer, barge = bench.race("zstd -dc peer.archive | tar x -C out; sync -f out",
                                 "barge extract -i barge.archive -C out", setting=empty_disk)
    yield speed_row("`extract`, tenants", "`zstd -d | tar x`", peer, barge, 2)


JOBS = {"create-cold": create_cold, "create-warm": create_warm, "create-slow": create_slow,
        "create-big": create_big, "size": size, "extract": extract}
