"""What is archived. Each is made on first use, and named relative to the bench's directory."""

import contextlib
import os
import random
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.measure import Bench
from support import disks, postgres
from support.programs import TOOLS, hand_to, run

FIRST_OID = 100_000


def cluster(bench: Bench, name: str, make: Callable[[Path], None]) -> str:
    """A stopped cluster without its WAL."""
    if not (bench.directory / name).exists():
        unfinished = bench.directory / f"{name}.unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        make(unfinished)
        shutil.rmtree(unfinished / "pg_wal")
        unfinished.rename(bench.directory / name)
        run("sync")
    return name


def tenants(bench: Bench) -> str:
    def make(directory: Path) -> None:
        run("env", f"PGBIN={postgres.bin_directory()}", TOOLS / "tenant-cluster", directory)

    return cluster(bench, "tenants", make)


def big(bench: Bench, times: int = 1) -> str:
    def make(directory: Path) -> None:
        postgres.create_cluster(directory)
        with postgres.running(directory) as server:
            postgres.tool("pgbench", *server.connection, "-iqs", str(150 * times), "postgres")

    return cluster(bench, "big" if times == 1 else f"big-{times}", make)


def write_files(root: Path, numbers: range) -> None:
    os.seteuid(root.stat().st_uid)
    generator = random.Random(numbers.start)
    text = generator.randbytes(1 << 20).hex().encode()
    for number in numbers:
        directory = FIRST_OID + (0 if number % 10 else 1 + number // 10 % 100)
        start = generator.randrange(len(text) - 8192)
        file = os.open(f"{root}/{directory}/{FIRST_OID + number}", os.O_WRONLY | os.O_CREAT, 0o600)
        os.write(file, text[start:start + generator.randint(0, 8192)])
        os.close(file)


def write_tiny_directories(root: Path, count: int) -> None:
    """Ten to a parent, each with a file of a few bytes."""
    for number in range(count):
        directory = root.joinpath(*f"{number:06}")
        directory.mkdir(parents=True)
        (directory / "file").write_text(str(number))


def roomy_disk(path: Path, files: int) -> contextlib.AbstractContextManager[disks.LoopDisk]:
    return disks.loop_disk(path, f"{4 + files // 100_000}G", "-N", str(files + 100_000))


@contextlib.contextmanager
def many_files(bench: Bench, count: int) -> Iterator[str]:
    """A stopped cluster with that many more files of 0-8 KiB, nine in ten of them in one directory.
    They are named like relations, but hold no pages, so the cluster has no checksums."""
    with roomy_disk(bench.directory / "many", count) as disk:
        postgres.create_cluster(disk.path / "main", checksums=False)
        root = disk.path / "main" / "base"
        for number in range(101):
            (root / str(FIRST_OID + number)).mkdir()
        hand_to(postgres.USER, root)
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(write_files, [root, root], [range(count // 2), range(count // 2, count)]))
        yield "many/main"


def bytes_below(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*")
               if path.is_file() and not path.is_symlink())
