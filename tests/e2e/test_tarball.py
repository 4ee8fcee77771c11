"""The tarball, which brings its own libraries, and what it takes from its host."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from conftest import scratch_directory
from driving import shell
from packages import make_package, sandbox, unpack_tarball
from restoring import mark, marks
from support import http_proxy
from support.postgres import USER
from support.programs import CACHE, ROOT, as_user, hand_to

pytestmark = [pytest.mark.in_memory, pytest.mark.xdist_group("packages")]


@pytest.fixture(scope="module")
def top():
    for path in scratch_directory():
        yield unpack_tarball(make_package("tar"), path / "opt")


def in_empty_root(top, *options):
    """Returns the start of a command line for barge, which sees only the test's directory."""
    here = Path.cwd()
    return shlex.join([*sandbox("--ro-bind", top, "/opt/barge", "--dir", "/var/tmp", "--bind", here,
                                "/work", "--chdir", "/work", *options), "/opt/barge/bin/barge"])


def test_backs_up_and_restores_a_cluster_in_an_empty_root(top, scratch, fleet, primary):
    mark(primary, "kept")
    hand_to(USER, scratch)
    barge = shlex.join(as_user(USER)) + " " + in_empty_root(top)
    shell(f"{barge} init -r repo && "
          f"{barge} backup -r repo -h /work/primary-socket -U {USER} --stream && "
          f"{barge} restore -r repo -D copy")
    assert marks(fleet.at("copy").recover()) == ["kept"]


def test_works_through_a_link_and_names_itself_in_restore_command(top, scratch, fleet, primary,
                                                                  repository, receive):
    moved = shutil.copytree(top, scratch / "odd: place; 1", symlinks=True)
    Path("link").symlink_to(moved / "bin/barge")
    receiver = receive(primary.conninfo, repository).ready()
    shell(f"./link backup -r repo -d '{primary.conninfo}'")
    mark(primary, "archived")
    primary.stop()
    receiver.stop()
    shell("./link restore -r repo -D copy --no-copy-wal")
    copy = fleet.at("copy").recover()
    assert marks(copy) == ["archived"]
    assert f"{moved}/bin/barge" in copy.value("SHOW restore_command")


def test_uses_no_library_of_the_host_and_gives_none_to_its_children(top):
    shell("barge init -r repo --encrypt --key-file key")
    spy = ("cat /proc/$PPID/maps >parent; cat /proc/self/maps >child; env >variables; "
           "readlink /proc/$PPID/exe >program; cat /proc/$PPID/comm >name; cat key")
    shell(f"env -i LD_LIBRARY_PATH=/usr/lib/$(uname -m)-linux-gnu {top}/bin/barge list -r repo "
          f"--key-command '{spy}'")
    libraries = set(re.findall(r"/\S+\.so\S*", Path("parent").read_text()))
    assert {Path(library).parent for library in libraries} == {top / "lib/barge"}
    assert str(top) not in Path("child").read_text() + Path("variables").read_text()
    assert Path("program").read_text() == f"{top}/bin/barge\n"
    assert Path("name").read_text() == "barge\n"


def test_keeps_the_name_that_it_is_called_by(top):
    assert (shell(f"{top}/bin/fast-archiver --help 2>&1 || true").stdout
            == shell("fast-archiver --help 2>&1 || true").stdout != shell("barge --help").stdout)


def test_program_that_is_copied_out_says_what_it_lacks(top):
    shutil.copy(top / "bin/barge", "alone")
    assert "lib/barge/ld.so': No such file" in shell("./alone --version", 1).stderr


def test_every_bundled_library_has_its_licence(top):
    licences = top / "share/doc/barge/licences"
    rows = [line.split() for line in (licences / "README").read_text().splitlines()[6:]]
    for library in set(os.listdir(top / "lib/barge")) - {"barge", "ld.so"}:
        stem = library.partition(".so")[0]
        (package,) = {row[1] for row in rows if row[0].startswith(f"{stem}.")}
        assert "copyright" in (licences / package).read_text().lower()
    assert "Boost Software License" in next(licences.glob("libboost*")).read_text()
    assert (licences / "common-licenses/LGPL-2.1").is_file()


def test_finds_the_hosts_users_and_time_zones(top):
    Path("tree").mkdir()
    Path("passwd").write_text(f"ada:x:{os.getuid()}:0::/:\n")
    barge = in_empty_root(top, "--ro-bind", "passwd", "/etc/passwd",
                          "--ro-bind", "/usr/share/zoneinfo/Asia/Kathmandu", "/etc/localtime")
    assert " ada/" in shell(f"{barge} create -o a.tar.zst tree && tar -tvf a.tar.zst").stdout
    shell("barge init -r repo && barge backup -r repo --files tree")
    assert "+05:45" in shell(f"{barge} list -r repo").stdout


@pytest.mark.long
@pytest.mark.root
def test_finds_users_through_a_module_in_rhels_place(top):
    shell(f"""set -e; mkdir -p host/{{etc,lib64,var/lib/extrausers}} tree; chown 4321 tree
        cp $(find {CACHE}/libnss-extrausers -name libnss_extrausers.so.2 ! -path "*32/*") host/lib64
        echo ada:x:4321:4321::/:/bin/sh >host/var/lib/extrausers/passwd
        echo 'passwd: files extrausers' >host/etc/nsswitch.conf
        echo /lib64 >host/etc/ld.so.conf; ldconfig -r host""")
    barge = in_empty_root(top, *(word for name in ("etc", "lib64", "var/lib")
                                 for word in ("--ro-bind", f"host/{name}", f"/{name}")))
    assert " ada/" in shell(f"{barge} create -o a.tar.zst tree && tar -tvf a.tar.zst").stdout


@pytest.mark.parametrize("place", ["/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem",
                                   "/etc/pki/tls/certs/ca-bundle.crt"])
def test_finds_the_hosts_certificate_authorities(top, scratch, s3_server, bucket, place):
    certificate = http_proxy.make_certificate(scratch / "tls")
    stranger = http_proxy.make_certificate(scratch / "other")
    with http_proxy.running(s3_server.port, certificate) as proxy:
        variables = s3_server.environment()
        variables["AWS_ENDPOINT_URL"] = f"https://localhost:{proxy.port}"
        settings = [word for pair in variables.items() for word in ("--setenv", *pair)]

        def init(trusted):
            barge = in_empty_root(top, *settings, "--ro-bind", trusted, place)
            return f"{barge} init -r s3://{bucket}"

        assert "cannot be trusted" in shell(init(stranger), 2).stderr
        shell(init(certificate))


def test_dev_lists_what_to_install_on_an_unknown_system(scratch):
    Path("os-release").write_text("ID=alpine\nVERSION_ID=3.21\n")
    Path("bin").mkdir()
    for name in ("bash", "dirname", "fold", "realpath"):
        Path("bin", name).symlink_to(shutil.which(name))
    shutil.copy(ROOT / "dev", ".")
    said = shell(f"bwrap --dev-bind / / --ro-bind os-release {os.path.realpath('/etc/os-release')} "
                 f"--setenv PATH {scratch}/bin ./dev build", 127).stderr
    assert "alpine 3.21" in said and {"cmake", "libpq-dev", "libboost-dev"} <= set(said.split())
