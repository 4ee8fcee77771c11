"""File systems of our own. All of them need root."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from support.programs import TOOLS, run, wait_until


class LoopDisk:
    """ext4 in an image file, mounted at `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.image = path.with_suffix(".img")

    def format(self, size: str, *options: str) -> None:
        run("truncate", "-s", size, self.image)
        run("mkfs.ext4", "-q", "-b", "4096", "-E", "nodiscard,lazy_journal_init=1", *options,
            self.image)

    def mount(self) -> None:
        self.path.mkdir(exist_ok=True)
        # Direct, so that the image is not cached a second time.
        device = run("losetup", "--direct-io=on", "--find", "--show", self.image).strip()
        try:
            run("mount", "-o", "noinit_itable", device, self.path)
        finally:
            run("losetup", "--detach", device)  # This takes effect with the unmount.

    def unmount(self) -> None:
        if self.path.is_mount():
            run("umount", self.path)

    def cut_power(self) -> None:
        """From now on nothing reaches the disk. `remount` then shows what had been synced."""
        if not self.path.is_mount():
            raise RuntimeError(f"{self.path} is not mounted, and the disk around it would stop")
        run("xfs_io", "-x", "-c", "shutdown", self.path)

    def remount(self) -> None:
        run("umount", self.path)
        # A mount namespace that was made meanwhile keeps it, and would write over the new mount.
        wait_until(lambda: not run("losetup", "--associated", self.image), "the disk is let go")
        self.mount()


@contextlib.contextmanager
def loop_disk(path: Path, size: str, *options: str) -> Iterator[LoopDisk]:
    """Dropping it takes a moment, where deleting millions of files would take minutes."""
    disk = LoopDisk(path)
    try:
        disk.format(size, *options)
        disk.mount()
        yield disk
    finally:
        disk.unmount()
        disk.image.unlink(missing_ok=True)


@contextlib.contextmanager
def in_memory(path: Path, size: str) -> Iterator[Path]:
    path.mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path)
    try:
        yield path
    finally:
        run("umount", path)


@contextlib.contextmanager
def slow_disk(path: Path, size: str = "6G") -> Iterator[None]:
    run(TOOLS / "slow-disk", "up", path, size)
    try:
        yield
    finally:
        run(TOOLS / "slow-disk", "down", path)


def drop_caches() -> None:
    run("sync")
    Path("/proc/sys/vm/drop_caches").write_text("3")
