"""The tree that the tarball, the RPM and the image share: barge with every library that it needs.

packaging/launcher.cpp explains how it starts."""

import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from sysroot import output_of

# glibc opens the modules that nsswitch.conf names. A host's own modules may ask for the empty
# libraries here, and must not get those of the host's glibc.
OPENED_BY_GLIBC = ("libnss_compat.so.2", "libdl.so.2", "libpthread.so.0", "librt.so.1",
                   "libutil.so.1")
COMPILED_IN = ("usr/include/CLI/CLI.hpp", "usr/include/nlohmann/json.hpp")


@dataclass
class Build:
    directory: Path
    # x86_64 or aarch64.
    machine: str
    # The root with the libraries that the program was linked with.
    libraries: Path
    # The root with sssd's module and the image's files.
    extras: Path

    def setting(self, name: str) -> str:
        cache = (self.directory / "CMakeCache.txt").read_text()
        return str(re.findall(rf"^{name}:\w+=(.*)", cache, re.M)[0])

    def find_library(self, root: Path, name: str) -> Path:
        for parent in ("usr/lib", "lib"):
            if (path := root / parent / f"{self.machine}-linux-gnu" / name).exists():
                return path.resolve()
        raise FileNotFoundError(f"{name} is not among the libraries in {root}")


def add_licence(tree: Path, root: Path, file: Path) -> None:
    """Adds the terms of the package that has this file, and names its source."""
    query = ["dpkg-query", f"--admindir={root}/var/lib/dpkg"]
    # dpkg may know a file in /usr/lib as one in /lib.
    owner = output_of(*query, "--search", f"*/{file.parent.name}/{file.name}").partition(": ")[0]
    package, source = output_of(*query, "--show", "--showformat",
                                "${Package}|${source:Package} ${source:Version}", owner).split("|")
    licences = tree / "share/doc/barge/licences"
    shutil.copyfile(root / "usr/share/doc" / package / "copyright", licences / package)
    with (licences / "README").open("a") as index:
        index.write(f"{file.name:32} {package:24} {source}\n")


def start_licences(build: Build, tree: Path) -> None:
    licences = tree / "share/doc/barge/licences"
    shutil.copytree("/usr/share/common-licenses", licences / "common-licenses", symlinks=True)
    (licences / "README").write_text(f"""\
barge comes with unchanged parts of {platform.freedesktop_os_release()["PRETTY_NAME"]}.
The terms of each part are in the file that is named after its package. The texts that they cite
are in common-licenses. On that distribution, `apt-get source NAME=VERSION` fetches the source.
You may replace any library in lib/barge with your own build. Boost's headers are compiled in.

{"File":32} {"Package":24} Source and version
""")
    # Boost may be in a directory of its own, which dpkg does not know.
    boost = Path(build.setting("Boost_DIR")).resolve()
    package = f"libboost{boost.name.removeprefix('Boost-').rpartition('.')[0]}-dev"
    shutil.copyfile(boost.parents[3] / "share/doc" / package / "copyright", licences / package)
    for header in COMPILED_IN:
        add_licence(tree, build.libraries, build.libraries / header)


def add_libraries(build: Build, tree: Path) -> None:
    directory = tree / "lib/barge"

    def add(root: Path, name: str, new_name: str = "") -> None:
        source, target = build.find_library(root, name), directory / (new_name or name)
        if not target.exists():
            shutil.copyfile(source, target)
            target.chmod(0o755)
            add_licence(tree, root, source)
            add_needs_of(target)

    def add_needs_of(file: Path) -> None:
        for name in re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "-d", file)):
            add(build.libraries, name, "ld.so" if name.startswith("ld-linux") else "")

    add_needs_of(directory / "barge")
    for name in OPENED_BY_GLIBC:
        add(build.libraries, name)
    # A host's own module may need a newer glibc than the one here.
    add(build.extras, "libnss_sss.so.2")


def make_tree(build: Build, tree: Path) -> None:
    output_of("cmake", "--install", build.directory, "--strip", "--prefix", tree)
    (tree / "lib/barge").mkdir()
    (tree / "bin/barge").rename(tree / "lib/barge/barge")
    shutil.copyfile(build.directory / "launcher", tree / "bin/barge")
    (tree / "bin/barge").chmod(0o755)
    start_licences(build, tree)
    add_libraries(build, tree)
