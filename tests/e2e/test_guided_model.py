"""A chain of guided backups against backups that read everything, under seeded random work."""

import os
import shutil
from pathlib import Path

import pytest

from archiving import push_all
from driving import result_of, shell
from restoring import restore
from support.random_work import RandomWork, differing_pages

pytestmark = pytest.mark.in_memory


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def unpacked_backup(server, repository, options=""):
    result = result_of(f"backup -r {repository} -d '{server.conninfo}' {options}")
    place = Path(f"{repository}-files")
    shutil.rmtree(place, ignore_errors=True)
    shell(f"mkdir {place} && barge export -r {repository} | tar --zstd -xC {place}")
    return result, place


@pytest.mark.parametrize("major, checksums, pushes, rounds", [
    (13, False, False, 2), (18, True, True, 2),
    *(long(major, checksums, (major + checksums) % 2 == 0, 8)
      for major in range(13, 19) for checksums in (False, True)),
], indirect=["major"])
def test_guided_backups_hold_the_pages_of_full_reads(fleet, repository, receive, major, checksums,
                                                     pushes, rounds):
    def catch_up():
        """Afterwards the server has removed its WAL, so only the summaries have the changes."""
        if pushes:
            work.server.sql("SELECT txid_current()")
            push_all(work.server)
        for _ in range(2):
            work.server.sql("SELECT pg_switch_wal(); CHECKPOINT")
        if work.server is primary:
            position = primary.value("SELECT pg_current_wal_flush_lsn()")
            standby.wait_until(f"pg_last_wal_replay_lsn() >= '{position}'")
            standby.sql("CHECKPOINT")

    def run_rounds(source):
        spared_bytes = 0
        for number in range(rounds):
            work.run_round()
            catch_up()
            # The share of the comparison is tiny, so it hides no fault.
            guided, ours = unpacked_backup(source, "repo")
            full, theirs = unpacked_backup(source, "full", "--read-all")
            assert guided["guided"], guided["read_all_reason"]
            assert not full["guided"]
            assert list(differing_pages(ours, theirs)) == [], f"seed {seed}, round {number}"
            spared_bytes += full["bytes_read"] - guided["bytes_read"]
        # A single backup may read nearly everything, when it refreshes the largest pack.
        assert spared_bytes > rounds * 5e6

    seed = int(os.environ.get("TEST_SEED", 0)) * 100 + major * 2 + checksums
    shell("barge init -r full")
    primary = fleet.create("primary", 1, checksums).configure(
        shared_buffers="16MB", autovacuum="off", max_prepared_transactions=4,
        allow_in_place_tablespaces="on", full_page_writes="on", max_wal_size="1GB",
        wal_compression="on" if checksums else "off")
    if pushes:
        primary.configure(archive_mode="on", archive_command=(
            f"{shutil.which('barge')} wal push --repo {repository} %p"))
    primary.start()
    standby = fleet.base_backup(primary, "standby", "-R", "-C", "-S", "standby").start()
    if not pushes:
        receive(standby.conninfo, repository).ready()
    work = RandomWork(primary, seed)
    catch_up()
    unpacked_backup(primary, "repo")
    run_rounds(primary)

    catch_up()
    assert "another server" in unpacked_backup(standby, "repo")[0]["read_all_reason"]
    run_rounds(standby)

    work.run_round()
    primary.stop()
    standby.promote()
    work.server = standby
    run_rounds(standby)

    last = result_of("list -r repo")["backups"][-1]["id"]
    copy = restore(fleet, "repo", f"--backup {last}").recover()
    for name in work.prepared:
        for server in (standby, copy):
            server.sql(f"COMMIT PREPARED '{name}'")
    assert copy.fingerprint() == standby.fingerprint()
    copy.amcheck()
