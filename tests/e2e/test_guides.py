"""The commands in the `sh` blocks of the README and the guides, on this test's hosts and paths."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from driving import flip_bit, largest, listed, shell
from restoring import clock, protect
from support.postgres import USER, bin_directory
from support.programs import ROOT, as_user

pytestmark = pytest.mark.in_memory

PREAMBLE = """
set -eo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
ssh() { command ssh -F "$BARGE_SSH_CONFIG" "$1" env PGHOST=$PGHOST PGUSER=postgres "${@:2}"; }
await_receiver() { until barge status -r srv/backups/main | grep 'caught up [0-9]'; do
  kill -0 $!; sleep 0.1; done; }
drop_orders() {
  xid=$(psql -XAtq shop -c 'DROP TABLE orders; SELECT txid_current()')
  until barge wal log -r srv/backups/main --drops | grep -w "$xid"; do sleep 0.1; done
}
"""


@pytest.fixture
def follow(scratch, primary, ssh_server, monkeypatch):
    primary.sql("CREATE DATABASE shop")
    with primary.session("shop") as cursor:
        cursor.execute("CREATE ROLE barge LOGIN REPLICATION; CREATE TABLE orders AS SELECT 7 AS id")
    server = {"PGHOST": primary.sockets, "PGUSER": "postgres"}
    far_barge = f"env PGHOST={primary.sockets} PGUSER=postgres barge"
    for name, value in {**server, "HOME": scratch, "BARGE_SSH_CONFIG": ssh_server.client_config,
                        "BARGE_REMOTE_COMMAND": far_barge, "BARGE_CONFIG": "",
                        "XDG_CONFIG_HOME": ""}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PATH", str(bin_directory()), prepend=":")
    Path("srv").mkdir()

    def run(page, **replacements):
        script = "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))
        for old, new in {"/srv/": f"{scratch}/srv/", "/var/lib/postgresql/15": str(scratch),
                         "postgres@": "", "-h db1": f"-h {primary.sockets}", "7310": "$xid",
                         " &\n": " & await_receiver\n",
                         "barge wal log": "drop_orders; barge wal log", **replacements}.items():
            script = script.replace(old, new)
        return shell(PREAMBLE + script).stdout

    return run


def test_readme(follow, fleet, cluster):
    follow("README.md")
    for name in ("srv/main", "srv/clone"):
        assert fleet.at(name).recover().value("SELECT count(*) FROM ledger") == 0
    assert b"orders" in subprocess.check_output(["pg_restore", "--list", "orders.dump"])
    assert Path("srv/one/main/postgresql.auto.conf").exists()


def test_first_backup(follow):
    assert "BARGE OK" in follow("docs/guide/first-backup.md")
    assert len(listed("srv/backups/main")) == 1 and Path("srv/copy/PG_VERSION").exists()


def test_backup_host(follow):
    assert "the receiver acknowledges" in follow("docs/guide/backup-host.md")
    assert re.search(r"^barge_backups\{.*\} 1$", Path("barge.prom").read_text(), re.M)


def test_monitoring(follow):
    shell("barge init -r srv/backups/main; barge backup -r srv/backups/main")
    output = follow("docs/guide/monitoring.md")
    assert re.search("backup +ok .*BARGE OK.*it has failed", output, re.S)
    assert re.search(r"^barge_backup_failed\{.*\} 0$", Path("barge.prom").read_text(), re.M)


def test_dropped_table(follow, primary, receive):
    shell("barge init -r srv/backups/main")
    protect(primary, "srv/backups/main", receive)
    follow("docs/guide/dropped-table.md")
    assert shell("psql -XAt shop -c 'TABLE orders'").stdout == "7\n"


def test_damage(follow, primary):
    shell("barge init -r srv/backups/main; barge init -r srv/offsite/main; "
          "barge backup -r srv/backups/main; barge sync -r srv/backups/main --to srv/offsite/main")
    flip_bit(largest("srv/backups/main/packs/*/*"), 1000)
    follow("docs/guide/damage.md", **{"--sample 5": "--sample 5 || test $? = 4"})
    shell("barge verify -r srv/backups/main && diff -r {primary,srv/salvaged}/base/1")


def test_point_in_time(follow, primary, receive):
    shell("barge init -r srv/backups/main; chmod a+rwx srv")
    protect(primary, "srv/backups/main", receive)
    time = clock(primary)
    with primary.session("shop") as cursor:
        cursor.execute("INSERT INTO orders VALUES (8)")
    as_owner = shlex.join([*as_user(USER), str(bin_directory() / "pg_ctl")])
    output = follow("docs/guide/point-in-time.md", **{
        "2026-03-14 09:25:30": time, "pg_ctl": as_owner, "psql": "psql -XAt",
        "--start": "--start --set listen_addresses= --set unix_socket_directories=$PGHOST"})
    assert "1" in output.splitlines()


def test_fleet(follow, fleet, primary):
    output = follow("docs/guide/fleet.md", **{"db1,db2": str(primary.sockets),
                                              "db3": str(primary.sockets)})
    assert re.findall(r"^BARGE OK - (\S+): ", output, re.M) == ["shop", "shop:second", "reports"]
    assert listed("srv/offsite/shop") == listed("srv/backups/shop") != []
    assert "5433" in Path("srv/restore/shop/postgresql.auto.conf").read_text()
