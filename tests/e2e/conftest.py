import contextlib
import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest

import sites
from support import (azurite, buckets, disks, google_storage, http_proxy, instances, minio, offline,
                     postgres, receivers, sshd)
from support.instant import InstantRestore
from support.programs import BARGE, IS_ROOT, TOOLS, is_installed, run


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")
    parser.addoption("--postgresql", type=int, metavar="MAJOR",
                     help="run only the tests that use a server, and on this version")


def pytest_configure(config):
    offline.turn_off_the_clouds()
    # The tests keep the machine busy, and each backup would give way to all the others.
    os.environ["BARGE_PRIORITY"] = "normal"
    if major := config.getoption("--postgresql"):
        os.environ["TEST_PGBIN"] = str(postgres.bin_directory_of(major))
    config.addinivalue_line("markers", "long: takes minutes, so it runs only with --long")
    config.addinivalue_line("markers", "root: needs root")
    config.addinivalue_line("markers", "in_memory: makes many files, and needs no real disk")
    config.addinivalue_line("markers", "on_disk: is too big for memory, unlike its neighbours")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        uses_the_server = ({"fleet", "cluster_template"} & set(item.fixturenames)
                           and "major" not in item.fixturenames)
        return ((config.getoption("--long") or not item.get_closest_marker("long"))
                and (uses_the_server or not config.getoption("--postgresql")))

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    # The soak takes half an hour whatever runs beside it, so it starts first.
    items[:] = sorted(filter(is_wanted, items), key=lambda item: item.path.stem != "test_soak")


def skip(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI skips no test, and this one {reason}")
    pytest.skip(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not IS_ROOT:
        skip("needs root")


def scratch_directory(parent="/var/tmp"):
    """Open to the other users that tests run as."""
    path = Path(tempfile.mkdtemp(prefix="barge-test-", dir=parent))
    path.chmod(0o755)
    yield path
    run("chmod", "-R", "u+rwX", path)
    run("rm", "-rf", path)


@pytest.fixture(scope="session", autouse=True)
def programs():
    """Puts barge on the path, in a place that other users can reach."""
    for path in scratch_directory():
        shutil.copy(BARGE, path)
        (path / "fast-archiver").symlink_to("barge")
        os.environ["PATH"] = f"{path}:{os.environ['PATH']}:{postgres.bin_directory()}"
        os.environ["PGBIN"] = str(postgres.bin_directory())
        os.environ["BARGE_CONFIG"] = "/dev/null"
        os.umask(0o022)
        yield path


@pytest.fixture(autouse=True)
def scratch(request, monkeypatch):
    """Each test works in an empty directory. For a `root` test it is always on a disk."""
    in_memory = (request.node.get_closest_marker("in_memory")
                 and not request.node.get_closest_marker("root")
                 and not request.node.get_closest_marker("on_disk")
                 and shutil.disk_usage("/dev/shm").free > 2**31)
    for path in scratch_directory("/dev/shm" if in_memory else "/var/tmp"):
        monkeypatch.chdir(path)
        yield path


@pytest.fixture(scope="session")
def odd_tree():
    for path in scratch_directory():
        run(TOOLS / "odd-tree", path / "odd")
        yield path / "odd"


@pytest.fixture(scope="session")
def cluster_template():
    for path in scratch_directory():
        run(TOOLS / "tenant-cluster", path / "main", "2")
        yield path / "main"


@pytest.fixture
def cluster(cluster_template, scratch):
    """A stopped cluster of 200 tables, in `main`."""
    run("cp", "-a", cluster_template, scratch)
    return scratch / "main"


@pytest.fixture
def major(request, monkeypatch):
    """Its parameter is the version that the test's servers have."""
    programs = postgres.bin_directory_of(request.param)
    if not programs.exists():
        skip(f"needs PostgreSQL {request.param}, which ./dev installs where there is micromamba")
    monkeypatch.setenv("TEST_PGBIN", str(programs))
    return request.param


@pytest.fixture
def fleet(scratch):
    with contextlib.closing(instances.Fleet(scratch)) as fleet:
        yield fleet


@pytest.fixture(scope="session")
def primary_template():
    for path in scratch_directory():
        with contextlib.closing(instances.Fleet(path)) as fleet:
            server = fleet.create("primary").configure(shared_buffers="16MB", autovacuum="off")
            server.start().sql(instances.Clients.TABLE)
            server.stop()
        yield server.directory


@pytest.fixture
def primary(primary_template, fleet):
    """A running server with segments of 1 MiB and the table of `instances.Clients`."""
    return fleet.copy(primary_template, "primary").start()


@pytest.fixture
def repository(scratch):
    """An empty one, in `repo`, which servers can read."""
    return receivers.make_repository(scratch / "repo")


@pytest.fixture
def receive(scratch):
    """Starts a receiver."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(contextlib.closing(
            receivers.Receiver(scratch, *arguments, **options)))


@pytest.fixture
def instant(scratch):
    """Prepares `barge restore --instant`. Whatever it leaves running is killed afterwards."""
    restores = []

    def prepare(*options, directory="copy"):
        restores.append(InstantRestore(scratch / directory, scratch / f"instant{len(restores)}",
                                       *map(str, options)))
        return restores[-1]

    yield prepare
    for restore in restores:
        restore.close(scratch)


@pytest.fixture
def ssh_server(request, scratch, programs):
    """$SSH holds the options with which barge reaches it as `db1` and `db2`."""
    with sshd.running(scratch / "sshd", getattr(request, "param", ""), programs) as server:
        os.environ["SSH"] = f"--ssh-config {server.client_config}"
        yield server


@pytest.fixture(params=["builtin", "openssh"])
def channel(request, ssh_server):
    os.environ["SSH"] += f" --ssh {request.param}"


def run_server(kind, start):
    if not is_installed(buckets.PROGRAMS[kind]):
        skip(f"needs the server for {kind}, which ./dev installs where there is micromamba")
    for path in scratch_directory("/dev/shm"):
        with start(path) as server:
            yield server


@pytest.fixture(scope="session")
def s3_server():
    yield from run_server("s3", minio.running)


@pytest.fixture(scope="session")
def garage_server():
    yield from run_server("garage", minio.running_garage)


@pytest.fixture(scope="session")
def seaweed_server():
    yield from run_server("seaweed", minio.running_seaweed)


@pytest.fixture(scope="session")
def azure_server():
    yield from run_server("azure", azurite.running)


@pytest.fixture
def google_server():
    with google_storage.running() as server:
        yield server


@pytest.fixture
def site(request, scratch, monkeypatch):
    """An empty location on the kind of store that its parameter names, behind a proxy."""
    monkeypatch.setenv("XDG_STATE_HOME", str(scratch / "state"))
    if request.param == "sftp":
        making = sites.on_sftp(request.getfixturevalue("ssh_server"), scratch)
    else:
        describe = {"azure": buckets.of_azure, "google": buckets.of_google}.get(request.param,
                                                                                buckets.of_s3)
        making = sites.in_bucket(describe(request.getfixturevalue(f"{request.param}_server")))
    with making as made:
        for name, value in made.variables.items():
            monkeypatch.setenv(name, value)
        yield made


@pytest.fixture
def bucket(s3_server, scratch, monkeypatch):
    """The name of an empty one, with the variables set that reach it."""
    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)
    name = "bucket-" + secrets.token_hex(4)
    client = s3_server.client()
    client.create_bucket(Bucket=name)
    yield name
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=name):
        if "Contents" in page:
            client.delete_objects(Bucket=name, Delete={
                "Objects": [{"Key": item["Key"]} for item in page["Contents"]]})


@pytest.fixture
def place(request, major, scratch, monkeypatch):
    """An empty encrypted repository on the store that its parameter names. barge finds its key, and
    the programs of the test's version."""
    location = f"{scratch}/repo"
    if request.param == "s3":
        location = f"s3://{request.getfixturevalue('bucket')}/r"
    elif request.param == "ssh":
        config = request.getfixturevalue("ssh_server").client_config
        monkeypatch.setenv("BARGE_SSH_CONFIG", str(config))
        location = f"db1:{scratch}/repo"
    monkeypatch.setenv("BARGE_KEY_FILE", str(scratch / "key"))
    monkeypatch.setenv("BARGE_PG_BIN", str(postgres.bin_directory()))
    run(BARGE, "init", "-r", location, "--encrypt")
    return location


@pytest.fixture
def s3_proxy(s3_server, bucket, monkeypatch):
    with http_proxy.running(s3_server.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def small_disk(scratch):
    with disks.loop_disk(scratch / "disk", "32M") as disk:
        yield disk
