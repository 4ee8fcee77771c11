"""Unpacks packages, with all that they depend on, into a directory.

usage: sysroot.py ARCHITECTURE[/SUITE] DIRECTORY PACKAGE...

The packages are those of this distribution, or of another suite of Debian, such as "testing".

It installs nothing and needs no root. `dpkg-query --admindir DIRECTORY/var/lib/dpkg` describes the
result. The directory is made again whenever apt offers a newer version of one of the packages."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare_apt(architecture: str, suite: str, lists: Path, downloads: Path) -> list[str]:
    """Returns an apt-get that takes no package for installed."""
    options = {"Dir::State::status": "/dev/null", "Dir::Cache": downloads,
               "Dir::Cache::archives": downloads, "Debug::NoLocking": "true",
               "APT::Install-Recommends": "false", "APT::Sandbox::User": "root"}
    if suite:
        mirror = output_of("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian")
        sources = downloads / "sources.list"
        sources.write_text(f"deb {mirror.split()[0]} {suite} main\n")
        options |= {"Dir::Etc::sourcelist": sources, "Dir::Etc::sourceparts": "-"}
    is_foreign = suite or architecture != output_of("dpkg", "--print-architecture").strip()
    if is_foreign:
        options |= {"APT::Architecture": architecture, "APT::Architectures": architecture,
                    "Dir::State::lists": lists}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    if is_foreign:
        (lists / "partial").mkdir(parents=True, exist_ok=True)
        output_of(*apt, "update")
    return apt


def unpack(archives: list[Path], root: Path) -> None:
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    with (database / "status").open("w") as status:
        for archive in archives:
            names = output_of("dpkg-deb", "--vextract", archive, root).splitlines()
            (database / "info" / f"{archive.name.partition('_')[0]}.list").write_text(
                "".join(f"{name[1:].rstrip('/') or '/.'}\n" for name in names))
            status.write(f"Status: install ok installed\n{output_of('dpkg-deb', '-f', archive)}\n")
    # An absolute link would lead to this machine's own file.
    for link in list(root.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
    for name in ("bin", "lib"):
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")


def main(origin: str, directory: str, *packages: str) -> None:
    architecture, _, suite = origin.partition("/")
    root = Path(directory).absolute()
    with tempfile.TemporaryDirectory() as name:
        downloads = Path(name)
        (downloads / "partial").mkdir()
        apt = prepare_apt(architecture, suite, root.with_name(f"{root.name}-lists"), downloads)
        offers = output_of(*apt, "install", "--print-uris", *packages).splitlines()
        wanted = "".join(sorted(f"{offer.split()[1]}\n" for offer in offers))
        contents = root / "contents"
        if contents.exists() and contents.read_text() == wanted:
            return
        print(f"dev: unpacking {len(offers)} packages for {origin}", file=sys.stderr)
        output_of(*apt, "install", "--download-only", "-y", *packages)
        if root.exists():
            shutil.rmtree(root)
        unpack(sorted(downloads.glob("*.deb")), root)
        contents.write_text(wanted)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(f"dev: {error.cmd[0]} failed, so {sys.argv[2]} is not ready")
