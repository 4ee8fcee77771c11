"""Each way to install barge, on Debian 13 and on arm64 too."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from conftest import scratch_directory
from driving import shell
from packages import make_package, sandbox, unpack_image, unpack_tarball
from support import http_proxy
from support.programs import CACHE, ROOT, TOOLS, run
from test_guides import follow, test_readme as follow_the_readme  # noqa: F401

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("packages")]


def install_deb(root):
    shell(f"dpkg-deb -x '{make_package('deb')}' {root}")
    return root / "usr/bin"


def install_tarball(root):
    return unpack_tarball(make_package("tar"), root) / "bin"


def install_rpm(root):
    rpm = f"rpm --root {root} --dbpath /var/lib/rpm"
    shell(f"{rpm} --install '{make_package('rpm')}' && {rpm} --verify barge")
    # It offers none of its libraries to other packages.
    assert ".so" not in shell(f"{rpm} --query --provides --requires barge").stdout
    assert (root / "usr/lib/systemd/system/barge-wal@.service").is_file()
    return root / "usr/bin"


def install_from_image(root):
    """The example starts servers, so barge is taken out as the guide's Dockerfile does."""
    return unpack_image(make_package("image"), root) / "opt/barge/bin"


def install_from_clone(root):
    clone = root.with_name("clone")
    run("git", "clone", ROOT.as_uri(), clone)
    run(clone / "dev", "build")
    run("cmake", "--install", clone / "build/release", "--prefix", root)
    run("rm", "-rf", clone)
    return root / "bin"


@pytest.mark.root
@pytest.mark.parametrize("install", [install_deb, install_tarball, install_rpm, install_from_image,
                                     install_from_clone])
def test_readme_works_after(install, scratch, follow, fleet, cluster, monkeypatch):  # noqa: F811
    with monkeypatch.context() as as_the_user:
        # The fixture has moved HOME, below which ./dev keeps its caches.
        as_the_user.setenv("XDG_CACHE_HOME", str(CACHE.parent))
        programs = install(scratch / "installed")
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    monkeypatch.setenv("BARGE_REMOTE_COMMAND", os.environ["BARGE_REMOTE_COMMAND"].replace(
        " barge", f" {programs}/barge"))
    assert shell("command -v barge").stdout == f"{programs}/barge\n"
    follow_the_readme(follow, fleet, cluster)


@pytest.fixture(scope="module")
def debian_13_template():
    place = CACHE / "debian-13"
    if not place.exists():
        unfinished = place.with_suffix(".new")
        run("rm", "-rf", unfinished)
        run("unshare", "--mount", "debootstrap", "--variant=minbase",
            "--include=postgresql,ca-certificates", "trixie", unfinished)
        unfinished.rename(place)
    return place


@pytest.fixture
def in_debian_13(debian_13_template):
    """Runs a script in a new copy, which sees the test's directory as /work."""
    compiled = CACHE / "debian-13-ccache"
    compiled.mkdir(exist_ok=True)
    for path in scratch_directory():
        run("cp", "-a", debian_13_template, path / "root")
        yield lambda script, **variables: run(*sandbox(
            "--bind", path / "root", "/", "--bind", Path.cwd(), "/work", "--chdir", "/work",
            "--bind", compiled, "/root/.cache/ccache", "--ro-bind", "/etc/hosts", "/etc/hosts",
            "--ro-bind", "/etc/resolv.conf", "/etc/resolv.conf", "--cap-add", "ALL"),
            "env", "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin",
            "DEBIAN_FRONTEND=noninteractive", *map("=".join, variables.items()),
            "bash", "-exo", "pipefail", "-c", script)


@pytest.fixture
def with_tarball(in_debian_13):
    shell(f"cp '{make_package('tar')}' .")
    in_debian_13("tar -xf barge-*.tar.gz -C /opt; ln -s /opt/barge/bin/barge /usr/local/bin/")
    return in_debian_13


# Debian's own cluster, without TCP. The restored server fetches its WAL with barge.
CLUSTERS_LIFE = r"""
    pg_conftool 17 main set listen_addresses ''; pg_conftool 17 main set port 5432
    install -d -o postgres /run/postgresql /srv/barge; pg_ctlcluster 17 main start; cd /srv/barge
    HOME=/srv/barge setpriv --reuid=postgres --regid=postgres --init-groups bash -exc '
        barge init
        barge wal receive 2>log &
        until grep "caught up" log; do kill -0 $!; sleep 0.1; done
        barge backup
        psql -c "CREATE TABLE orders AS SELECT 7 AS id"
        pg_ctlcluster 17 main stop; kill $!; wait $!
        barge drill
        barge restore -D copy --no-copy-wal --start --set port=5433
        psql -p 5433 -Atc "SELECT id, current_setting(\$\$restore_command\$\$) FROM orders"'
"""


def assert_protects_the_cluster(run_script, program, **variables):
    output = run_script(CLUSTERS_LIFE, **{"BARGE_REPO": "/srv/barge/repo", **variables})
    row, _, restore_command = output.splitlines()[-1].partition("|")
    assert row == "7" and f" {program} wal get " in restore_command


@pytest.mark.root
def test_tarball_protects_debian_13s_cluster(with_tarball):
    assert_protects_the_cluster(with_tarball, "/opt/barge/bin/barge")


@pytest.mark.root
def test_tarball_on_debian_13_reaches_s3_over_tls(with_tarball, scratch, s3_server, bucket):
    with http_proxy.running(s3_server.port, http_proxy.make_certificate(scratch / "tls")) as proxy:
        variables = s3_server.environment() | {
            "BARGE_REPO": f"s3://{bucket}/r", "AWS_ENDPOINT_URL": f"https://localhost:{proxy.port}"}
        assert "cannot be trusted" in with_tarball("! barge init 2>&1", **variables)
        with_tarball("cp tls/public.crt /usr/local/share/ca-certificates; update-ca-certificates")
        assert_protects_the_cluster(with_tarball, "/opt/barge/bin/barge", **variables)


@pytest.mark.root
def test_tarball_finds_users_through_sssd(with_tarball):
    Path("sssd.conf").write_text(
        "[sssd]\nservices = nss\ndomains = tests\n[domain/tests]\nid_provider = proxy\n"
        "proxy_lib_name = extrausers\nauth_provider = none\n")
    with_tarball("""
        apt-get update -qq
        apt-get install -qq -y --no-install-recommends libnss-extrausers sssd-proxy >&2
        echo ada:x:4321:4321::/:/bin/sh >/var/lib/extrausers/passwd
        mkdir tree; chown 4321 tree
        install -m 600 sssd.conf /etc/sssd; sssd --daemon
        until test -S /var/lib/sss/pipes/nss; do sleep 0.1; done
        for source in '' sss; do
            sed -i "s/^passwd:.*/passwd: files $source/" /etc/nsswitch.conf
            barge create -o "with-$source.tar.zst" tree >&2
        done""")
    assert " 4321/root " in shell("tar -tvf with-.tar.zst").stdout
    assert " ada/root " in shell("tar -tvf with-sss.tar.zst").stdout


@pytest.mark.root
def test_dev_builds_on_debian_13(in_debian_13):
    run("git", "clone", ROOT.as_uri(), Path("clone").absolute())
    in_debian_13("""
        cp -a clone /src; cd /src; apt-get update -qq
        apt-get install -qq --simulate --no-install-recommends $(./dev dependencies)
        ./dev build; cmake --install build/release""")
    assert_protects_the_cluster(in_debian_13, "/usr/local/bin/barge")


def test_arm64_passes_the_unit_tests():
    subprocess.run([ROOT / "dev", "test", "--arch", "arm64"], check=True)


@pytest.mark.parametrize("options", ["", "--encrypt"])
def test_each_architecture_restores_the_others_repository(cluster, odd_tree, options):
    top = unpack_tarball(make_package("tar", "--arch", "arm64"), "opt")
    emulated = shlex.join(["qemu-aarch64", str(top / "bin/barge")])
    shell(f"cp -a {odd_tree} main/odd")
    for number, (writer, reader) in enumerate([("barge", emulated), (emulated, "barge")]):
        place = f"-r repo{number}" + (f" --key-file key{number}" if options else "")
        shell(f"{writer} init {place} {options} && {writer} backup {place} --files main && "
              f"{reader} verify {place} && {reader} extract {place} -C copy{number} && "
              f"{TOOLS}/same-tree main copy{number}/main")


def test_arm64_has_an_rpm_and_an_image():
    package = make_package("rpm", "--arch", "arm64")
    assert shell(f"rpm --query --queryformat %{{ARCH}} --package '{package}'").stdout == "aarch64"
    image = make_package("image", "--arch", "arm64")
    assert '"Architecture": "arm64"' in shell(f"skopeo inspect 'oci-archive:{image}'").stdout
    root = unpack_image(image, "bundle")
    assert shell(f"qemu-aarch64 {root}/usr/bin/barge --version").stdout.startswith("barge ")
    assert shell(f"qemu-aarch64 {root}/bin/sh -c 'echo $((6 * 7))'").stdout == "42\n"
