"""Half an hour of load, backups, expiry, failovers, kills and power cuts in a random order."""

import collections
import contextlib
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from driving import shell
from support import disks, loads
from support.instances import Clients
from support.receivers import make_repository

BOTH = "FIRST 2 (barge, standby)"


class Site:
    """A primary whose commits wait for a standby and for barge, whose disk can lose its power."""

    def __init__(self, fleet, receive, disk, generator):
        self.fleet, self.receive, self.disk, self.random = fleet, receive, disk, generator
        self.repository = make_repository(disk.path / "repo")
        self.acknowledged = set()
        self.jobs = []
        self.clients = self.churn = self.receiver = self.standby = None
        self.primary = fleet.create_small("first").configure(
            wal_keep_size="256MB", wal_retrieve_retry_interval="100ms")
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
            ["barge", *arguments, "--repo", self.repository, "--wait=5m"],
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True))

    def end_jobs(self, may_fail):
        """Those that an event has hit may fail, but not crash. Only a dead disk looks damaged."""
        for job in self.jobs:
            errors = job.communicate(timeout=300)[1]
            # Backups come at no regular pace here.
            is_wary = job.returncode == 3 and 0 < errors.count("barge: ") == errors.count("by age")
            assert is_wary or job.returncode in may_fail | {0}, f"{job.args}: {errors}"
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
def test_no_acknowledged_commit_is_lost(scratch, fleet, receive):
    seed = int(os.environ.get("SOAK_SEED", time.time()))
    print(f"SOAK_SEED={seed}")
    generator, counts = random.Random(seed), collections.Counter()
    end = time.monotonic() + int(os.environ.get("SOAK_SECONDS", 1800))
    with (disks.loop_disk(scratch / "disk", "16G") as disk,
          contextlib.closing(Site(fleet, receive, disk, generator)) as site):
        events = {site.be_calm: 6, site.kill_jobs: 4, site.kill_receiver: 4, site.cut_power: 2,
                  site.crash_primary: 2, site.fail_over: 1, site.lose_the_site: 1, site.check: 2}
        while time.monotonic() < end:
            event, = generator.choices(list(events), list(events.values()))
            print(event.__name__, end=" ")
            if event != site.check:
                site.start_jobs()
            event()
            site.clients.wait_for(20)
            counts[event.__name__] += 1
        site.check()
    print(f"\n{dict(counts)}, and {len(site.acknowledged):,} commits")
    assert len(counts) == len(events) or "SOAK_SECONDS" in os.environ
