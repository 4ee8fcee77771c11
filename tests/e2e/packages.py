"""Making the packages, and running programs in other roots."""

import functools
import shlex
import subprocess
from pathlib import Path

from driving import shell
from support import offline
from support.programs import ROOT

QUIET_CLOUDS = [word for pair in offline.VARIABLES.items() for word in ("--setenv", *pair)]


@functools.cache
def make_package(kind, *options):
    """It has no time limit, because it may have to build barge."""
    return Path(subprocess.check_output([ROOT / "dev", "package", kind, *options],
                                        text=True).strip())


def unpack_tarball(tarball, parent):
    """Returns its only folder."""
    Path(parent).mkdir(parents=True)
    shell(shlex.join(["tar", "-xf", str(tarball), "-C", str(parent)]))
    (top,) = Path(parent).absolute().iterdir()
    return top


def unpack_image(image, bundle):
    """Makes a bundle for runc, and returns its root."""
    shell(f"skopeo --insecure-policy copy -q oci-archive:{shlex.quote(str(image))} "
          f"oci:{bundle}-layout:it && umoci unpack --image {bundle}-layout:it {bundle}")
    Path(bundle).chmod(0o755)
    return Path(bundle, "rootfs").absolute()


def sandbox(*options):
    """What to put before a command so that it sees only what `options` mount and set. Whatever it
    leaves running is killed."""
    return ["bwrap", "--unshare-pid", "--die-with-parent", "--clearenv", *QUIET_CLOUDS,
            *map(str, options), "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs",
            "/dev/shm"]
