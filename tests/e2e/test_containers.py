"""The image, as the manifests of docs/guide/containers.md run it."""

import contextlib
import json
import os
import re
import secrets
import subprocess
from pathlib import Path

import pytest
import yaml

from driving import shell
from packages import make_package, unpack_image
from restoring import mark, marks
from support import offline
from support.postgres import USER
from support.programs import ROOT, free_port, hand_to, run, wait_until
from support.receivers import wait_for_flush

pytestmark = [pytest.mark.long, pytest.mark.root, pytest.mark.xdist_group("packages")]

GUIDE = (ROOT / "docs/guide/containers.md").read_text()
MANIFESTS = {document["metadata"]["name"]: document
             for block in re.findall(r"^```yaml\n(.*?)^```", GUIDE, re.M | re.S)
             for document in yaml.safe_load_all(block)}


def pod_of(name):
    spec = MANIFESTS[name]["spec"]
    return spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]


@pytest.fixture(scope="module")
def image():
    return make_package("image")


@contextlib.contextmanager
def running(name, variables, user=None, arguments=None):
    """Runs a manifest's container under runc, on this machine's loopback. `bundle` has the image,
    and each volume that is not an emptyDir is the directory of its name."""
    pod = pod_of(name)
    (container,) = pod["containers"]
    assert container["image"] == "localhost/barge:" + shell("barge --version").stdout.split()[1]
    config = json.loads(Path("bundle/config.json").read_text())
    bundle = Path(f"{name}-{secrets.token_hex(4)}").absolute()
    bundle.mkdir()
    user = user or pod["securityContext"]["runAsUser"]
    secret = MANIFESTS[container["envFrom"][0]["secretRef"]["name"]]["stringData"]
    variables = offline.VARIABLES | secret | variables
    process = config["process"]
    process.update(terminal=False, capabilities={}, user={"uid": user, "gid": user}, rlimits=[],
                   args=process["args"] + (arguments or container["args"]),
                   env=process["env"] + [f"{key}={value}" for key, value in variables.items()])
    config["root"] = {"path": os.path.abspath("bundle/rootfs"),
                      "readonly": container["securityContext"]["readOnlyRootFilesystem"]}
    config["linux"]["namespaces"] = [{"type": kind} for kind in ("pid", "ipc", "uts", "mount")]
    passing = {volume["name"] for volume in pod["volumes"] if "emptyDir" in volume}
    for mount in container["volumeMounts"]:
        volume = (bundle if mount["name"] in passing else bundle.parent) / mount["name"]
        volume.mkdir(exist_ok=True)
        # This is what fsGroup does.
        os.chown(volume, 0, user)
        volume.chmod(0o2775)
        config["mounts"].append({"destination": mount["mountPath"], "source": str(volume),
                                 "options": ["rbind"]})
    (bundle / "config.json").write_text(json.dumps(config))
    runc = ["runc", "--root", bundle / "state"]
    with (open(f"{name}.log", "w") as log,
          subprocess.Popen([*runc, "run", "--bundle", bundle, bundle.name], stdout=log, stderr=log,
                           stdin=subprocess.DEVNULL) as started):
        try:
            yield started
        finally:
            run(*runc, "delete", "--force", bundle.name)


def finish(name, variables, expect=0, **options):
    with running(name, variables, **options) as container:
        assert container.wait(300) == expect, Path(f"{name}.log").read_text()
    return Path(f"{name}.log").read_text()


@pytest.fixture
def server(primary):
    port = free_port()
    primary.sql("SET password_encryption = 'scram-sha-256'; "
                "CREATE ROLE barge LOGIN REPLICATION PASSWORD 'choose one'")
    primary.stop()
    (primary.directory / "pg_hba.conf").write_text(
        "local all all trust\nhost replication barge 127.0.0.1/32 scram-sha-256\n")
    primary.conninfo += f" port={port}"
    primary.connection += ["-p", str(port)]
    return primary.start("-c", "listen_addresses=127.0.0.1", "-p", str(port))


@pytest.fixture
def variables(image, server, s3_server, bucket):
    unpack_image(image, "bundle")
    return s3_server.environment() | {"BARGE_REPO": f"s3://{bucket}/main", "PGHOST": "127.0.0.1",
                                      "PGPORT": server.value("SHOW port")}


@pytest.mark.parametrize("user", [None, 1000720000])
def test_manifests_protect_and_restore_a_server(scratch, fleet, server, variables, user):
    finish("barge-init", variables, user=user)
    with running("barge-receiver", variables, user) as receiver:
        log = Path("barge-receiver.log")
        wait_until(lambda: "caught up" in log.read_text() or receiver.poll() is not None,
                   "the receiver streams")
        assert receiver.poll() is None, log.read_text()
        finish("barge-backup", variables, user=user)
        assert "BARGE OK" in finish("barge-receiver", variables, user=user, arguments=["check"])
        mark(server, "after the backup")
        wait_for_flush(server)
        receiver.terminate()
        assert receiver.wait(60) == 0, log.read_text()
    assert list(Path("spool").rglob("0000*"))
    finish("barge-restore", variables)
    hand_to(USER, scratch / "data")
    assert marks(fleet.at("data/data").recover()) == ["after the backup"]


def test_receiver_keeps_no_spool_that_would_vanish_with_its_container(variables):
    finish("barge-init", variables)
    said = finish("barge-init", variables, 1, arguments=["wal", "receive"])
    assert "/var/lib/barge" in said


def test_image_has_zones_authorities_a_shell_and_the_manifest_for_docker(image, variables):
    finish("barge-init", variables)
    finish("barge-backup", variables)
    variables["TZ"] = "Asia/Kathmandu"
    assert "+05:45" in finish("barge-init", variables, arguments=["list"])
    authorities = shell("openssl storeutl -noout -certs "
                        "bundle/rootfs/etc/ssl/certs/ca-certificates.crt").stdout
    assert int(authorities.split()[-1]) > 100
    assert shell("chroot bundle/rootfs /bin/sh -c 'ls /opt'").stdout == "barge\n"
    shell(f"skopeo --insecure-policy copy 'docker-archive:{image}' dir:loaded")
