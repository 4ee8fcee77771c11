"""usage: package.py BUILD_DIRECTORY MACHINE LIBRARIES_ROOT EXTRAS_ROOT KIND...

Makes a package of each KIND (tar, rpm or image) beside the build directory, and prints its path."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bundle import Build, add_licence, make_tree
from sysroot import output_of

SPEC = Path(__file__).resolve().parent.parent / "packaging/barge.spec"
IMAGE_USER = 65532
# Only a volume can make it writable. A spool there would otherwise vanish with its container.
IMAGE_HOME = "/var/lib/barge"
IMAGE_TOOLS = ("cat", "cp", "env", "ls", "sh", "sleep", "tar")


def pack(archive: Path, directory: Path, *names: str) -> Path:
    output_of("tar", "--create", "--auto-compress", "--sort=name", "--owner=0", "--group=0",
              "--numeric-owner", "--file", archive, "--directory", directory, *names)
    return archive


def make_tarball(build: Build, tree: Path, version: str) -> Path:
    return pack(tree.with_name(f"barge-{version}-{build.machine}.tar.gz"), tree.parent, tree.name)


def make_rpm(build: Build, tree: Path, version: str) -> Path:
    top = tree.with_name("rpm")
    macros = {"_topdir": top, "_dbpath": top / "database", "_buildhost": "localhost", "tree": tree,
              "barge_version": version}
    output_of("rpmbuild", "-bb", "--quiet", f"--target={build.machine}-linux", SPEC,
              *(f"--define={name} {value}" for name, value in macros.items()))
    return top / "RPMS" / build.machine / f"barge-{version}-1.{build.machine}.rpm"


def make_image_root(build: Build, tree: Path, root: Path) -> None:
    inner = shutil.copytree(tree, root / "opt/barge", symlinks=True)
    for name in ("usr/bin", "etc/ssl/certs", "dev", "proc", "sys", IMAGE_HOME[1:]):
        (root / name).mkdir(parents=True)
    for name in ("tmp", "var/tmp"):
        (root / name).mkdir()
        (root / name).chmod(0o1777)
    (root / "bin").symlink_to("usr/bin")
    (root / "usr/bin/barge").symlink_to("../../opt/barge/bin/barge")
    (root / "etc/passwd").write_text(
        f"root:x:0:0::/:/bin/sh\nbarge:x:{IMAGE_USER}:{IMAGE_USER}::{IMAGE_HOME}:/bin/sh\n")
    (root / "etc/group").write_text(f"root:x:0:\nbarge:x:{IMAGE_USER}:\n")
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")

    # Options such as --key-command are run by a shell.
    busybox = build.extras / "bin/busybox"
    shutil.copy(busybox, root / "usr/bin")
    for name in IMAGE_TOOLS:
        (root / "usr/bin" / name).symlink_to("busybox")
    zones = build.extras / "usr/share/zoneinfo"
    shutil.copytree(zones, root / "usr/share/zoneinfo", symlinks=True,
                    ignore=shutil.ignore_patterns("localtime", "posix", "right"))
    authorities = sorted(build.extras.glob("usr/share/ca-certificates/mozilla/*.crt"))
    (root / "etc/ssl/certs/ca-certificates.crt").write_text(
        "".join(f"{path.read_text().strip()}\n" for path in authorities))
    for file in (busybox, zones / "tzdata.zi", authorities[0]):
        add_licence(inner, build.extras, file)


def make_image(build: Build, tree: Path, version: str) -> Path:
    """An archive of an OCI image layout, with the manifest.json that `docker load` reads."""
    root, layout = tree.with_name("root"), tree.with_name("layout")
    make_image_root(build, tree, root)
    (layout / "blobs/sha256").mkdir(parents=True)

    def add_blob(kind: str, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        (layout / "blobs/sha256" / digest).write_bytes(content)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}",
                "size": len(content)}

    def path_of(blob: dict[str, Any]) -> str:
        return f"blobs/{blob['digest']}".replace(":", "/")

    files = pack(tree.with_name("layer.tar"), root, ".").read_bytes()
    layer = add_blob("layer.v1.tar+gzip", gzip.compress(files, 6, mtime=0))
    system = {"os": "linux", "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[build.machine]}
    config = add_blob("config.v1+json", json.dumps({
        **system,
        "config": {"Entrypoint": ["/usr/bin/barge"], "User": f"{IMAGE_USER}:{IMAGE_USER}",
                   "Env": ["PATH=/usr/bin", f"HOME={IMAGE_HOME}"], "WorkingDir": "/",
                   "Labels": {"org.opencontainers.image.title": "barge",
                              "org.opencontainers.image.version": version}},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(files).hexdigest()}"]},
    }).encode())
    manifest = add_blob("manifest.v1+json", json.dumps({
        "schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": config, "layers": [layer]}).encode())
    tag = f"localhost/barge:{version}"
    documents: dict[str, object] = {
        "oci-layout": {"imageLayoutVersion": "1.0.0"},
        "index.json": {"schemaVersion": 2, "manifests": [{
            **manifest, "platform": system,
            "annotations": {"org.opencontainers.image.ref.name": tag,
                            "io.containerd.image.name": tag}}]},
        "manifest.json": [{"Config": path_of(config), "RepoTags": [tag],
                           "Layers": [path_of(layer)]}]}
    for name, document in documents.items():
        (layout / name).write_text(json.dumps(document))
    return pack(tree.with_name(f"barge-{version}-{build.machine}.oci.tar"), layout, *documents,
                "blobs")


def main(directory: str, machine: str, libraries: str, extras: str, *kinds: str) -> None:
    os.umask(0o022)
    build = Build(Path(directory), machine, Path(libraries), Path(extras))
    makers = {"tar": make_tarball, "rpm": make_rpm, "image": make_image}
    # rpmbuild cannot work in a directory with a space in its name, which a clone may have.
    with tempfile.TemporaryDirectory(prefix="barge-package-") as stage:
        tree = Path(stage, "barge")
        make_tree(build, tree)
        for kind in kinds:
            package = makers[kind](build, tree, build.setting("CMAKE_PROJECT_VERSION"))
            print(shutil.move(package, build.directory.parent / package.name), flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(f"dev: {error.cmd[0]} failed, so the packages are not complete")
