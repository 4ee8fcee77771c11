"""Half an hour of load, backups, expiry, repairs, new keys, failovers, kills and power cuts in a
random order."""

import collections
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driving import flip_bit, shell, spoil
from support import disks, loads
from support.instances import Clients

BOTH = "FIRST 2 (barge, standby)"


class Site:
    """A primary whose commits wait for a standby and for barge, whose disk can lose its power."""

    def __init__(self, fleet, receive, disk, generator):
        self.fleet, self.receive, self.disk, self.random = fleet, receive, disk, generator
        self.repository = disk.path / "repo"
        self.barge("init --encrypt")
        self.guided_backups = 0
        self.acknowledged = set()
        self.jobs = []
        self.clients = self.churn = self.receiver = self.standby = None
        self.primary = fleet.create("first").configure(
            shared_buffers="16MB", autovacuum="off", wal_keep_size="256MB",
            wal_retrieve_retry_interval="100ms").start()
        self.primary.sql(Clients.TABLE)
        self.start_receiver()
        self.barge(f"backup -d '{self.primary.conninfo}'")
        self.add_standby()
        self.start_load()

    def barge(self, arguments):
        return shell(f"barge {arguments} --repo {self.repository}")

    def restore(self, options=""):
        server = self.fleet.at(f"server{len(self.fleet.instances)}")
        self.barge(f"restore -D {server.directory} {options}")
        return server

    def discard(self, server):
        server.stop(signal.SIGQUIT)
        shutil.rmtree(server.directory)

    def start_receiver(self):
        self.receiver = self.receive(self.primary.conninfo, self.repository, "--synchronous",
                                     "--upload-every=2s").ready()

    def add_standby(self):
        self.standby = self.fleet.base_backup(
            self.primary, f"server{len(self.fleet.instances)}", "-R", "-d",
            "application_name=standby").start()
        self.primary.configure(synchronous_standby_names=BOTH)

    def start_load(self):
        self.clients = Clients(self.primary, 2)
        self.churn = loads.Loop(self.primary, [
            "DROP TABLE IF EXISTS churn", "CREATE TABLE churn AS SELECT generate_series(1, 9000) i",
            "DELETE FROM churn WHERE i > {n} % 9000", "VACUUM churn", "SELECT pg_sleep(0.2)"])
        self.clients.wait_for(20)

    def lose_primary(self):
        self.primary.kill()
        self.clients.stop()
        self.churn.thread.join()
        self.acknowledged |= self.clients.acknowledged

    def start_job(self, *arguments):
        self.jobs.append(subprocess.Popen(
            ["barge", *arguments, "--repo", self.repository, "--wait=5m", "--json"],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))

    def end_jobs(self, may_fail):
        """Those that an event has hit may fail, but not crash. Only a dead disk looks damaged."""
        for job in self.jobs:
            output, errors = job.communicate(timeout=600)
            # Backups come at no regular pace here.
            is_wary = job.returncode == 3 and 0 < errors.count("barge: ") == errors.count("by age")
            assert is_wary or job.returncode in may_fail | {0}, f"{job.args}: {errors}"
            self.guided_backups += job.returncode == 0 and json.loads(output).get("guided", False)
        self.jobs.clear()

    def start_jobs(self):
        rules = ["--keep-last=3", "--keep-wal=20s"]
        for _ in range(self.random.randint(0, 2)):
            source = self.random.choice([self.primary, self.standby]).conninfo
            self.start_job(*self.random.choice([
                ["backup", "-d", source], ["backup", "-d", source, *rules], ["expire", *rules]]))
        time.sleep(self.random.expovariate(4))

    def be_calm(self):
        self.end_jobs(set())

    def kill_jobs(self):
        for job in self.jobs:
            job.kill()
        self.end_jobs({-signal.SIGKILL})

    def kill_receiver(self):
        self.receiver.close()
        self.start_receiver()
        self.end_jobs(set())

    def cut_power(self):
        self.disk.cut_power()
        self.receiver.close()
        for job in self.jobs:
            job.kill()
        self.end_jobs({-signal.SIGKILL, 1, 2, 4})
        self.disk.remount()
        # Before the server can send again what the disk has lost.
        self.check()
        self.start_receiver()

    def crash_primary(self):
        self.lose_primary()
        self.primary.start()
        self.end_jobs({1})
        self.start_load()

    def fail_over(self):
        self.lose_primary()
        self.end_jobs({1})
        self.receiver.stop()
        self.discard(self.primary)
        self.primary = self.standby
        self.primary.promote()
        self.start_receiver()
        self.add_standby()
        self.start_load()

    def lose_the_site(self):
        self.lose_primary()
        self.standby.kill()
        self.receiver.close()
        self.end_jobs({1})
        for server in (self.primary, self.standby):
            self.discard(server)
        self.primary = self.restore("--keep-settings").recover()
        # As the manual says for a server that pg_basebackup is to clone.
        shell(f"sed -i '/# barge restore$/d' {self.primary.directory}/postgresql.auto.conf")
        self.primary.configure(synchronous_standby_names="")
        self.start_receiver()
        self.add_standby()
        self.start_load()

    def rotate_key(self):
        """The receiver and the jobs are still running with the old key."""
        self.barge("key rotate -o key.new --wait=10m")
        os.replace("key.new", "key")
        self.end_jobs({1, 2})

    def repair(self):
        self.end_jobs(set())
        victim = self.random.choice(sorted(
            path for kind in ("packs", "indexes", "snapshots", "wal")
            for path in (self.repository / kind).rglob("[!.]*") if path.is_file()))
        shell("rm -rf second second.key; barge init -r second --encrypt --key-file second.key")
        self.barge("sync --to second --to-key-file second.key")
        if victim.exists():
            self.random.choice([spoil, lambda path: flip_bit(path, 30),
                                lambda path: os.truncate(path, 30)])(victim)
        self.barge("repair --from second --from-key-file second.key")
        self.check()

    def open(self):
        wanted = self.acknowledged | self.clients.acknowledged.copy()
        rows = shell(f"barge open --repo {self.repository} --scratch scratch -- "
                     "psql -XAtc 'SELECT id FROM ledger' postgres").stdout
        assert wanted - set(map(int, rows.split())) == set()
        self.end_jobs(set())

    def check(self):
        wanted = self.acknowledged | self.clients.acknowledged.copy()
        copy = self.restore().recover()
        assert wanted - set(copy.value("SELECT array_agg(id) FROM ledger")) == set()
        if self.random.random() < 0.2:
            copy.amcheck()
        self.discard(copy)
        self.barge("verify")

    def close(self):
        for job in self.jobs:
            job.kill()
            job.communicate()
        self.receiver.close()


@pytest.mark.long
@pytest.mark.root
def test_no_acknowledged_commit_is_lost(scratch, fleet, receive, monkeypatch):
    monkeypatch.delenv("BARGE_PRIORITY")
    monkeypatch.setenv("BARGE_KEY_FILE", str(Path("key").absolute()))
    seed = int(os.environ.get("SOAK_SEED", time.time()))
    print(f"SOAK_SEED={seed}")
    generator, counts = random.Random(seed), collections.Counter()
    end = time.monotonic() + int(os.environ.get("SOAK_SECONDS", 1800))
    with (disks.loop_disk(scratch / "disk", "16G") as disk,
          contextlib.closing(Site(fleet, receive, disk, generator)) as site):
        events = collections.Counter({
            site.be_calm: 5, site.kill_jobs: 3, site.kill_receiver: 3, site.cut_power: 2,
            site.crash_primary: 2, site.fail_over: 1, site.lose_the_site: 1, site.check: 1,
            site.rotate_key: 1, site.repair: 2, site.open: 2})
        deck = []
        while time.monotonic() < end:
            deck = deck or generator.sample(list(events.elements()), events.total())
            event = deck.pop()
            print(event.__name__, end=" ")
            if event != site.check:
                site.start_jobs()
            event()
            site.clients.wait_for(20)
            counts[event.__name__] += 1
        site.check()
    print(f"\n{dict(counts)}, {site.guided_backups} guided backups, and "
          f"{len(site.acknowledged):,} commits")
    assert (len(counts) == len(events) and site.guided_backups) or "SOAK_SECONDS" in os.environ
