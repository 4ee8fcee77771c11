"""Nothing says OK when the default restore would fail, or when commits do not wait."""

import pytest

from archiving import fill, push_all, start_pushing, stored_objects
from driving import failure, largest, noise, result_of, shell, spoil, write_tree
from restoring import back_up, mark, promote_in_place, protect, restored_marks
from support.programs import wait_until

pytestmark = pytest.mark.in_memory


@pytest.mark.parametrize("command", [
    "restore -r repo -D copy", "restore -r repo -D db1:$PWD/copy $SSH", "extract -r repo -C copy",
    "export -r repo -o copy.tar.zst", "sync -r repo --to second"])
def test_whoever_meets_a_damaged_pack_records_it(fleet, primary, repository, ssh_server, command):
    mark(primary, "a")
    back_up(primary, repository)
    spoil(largest("repo/packs/*/*"))
    shell("barge init -r second && barge check -r repo")
    shell(f"barge {command}", 4)
    assert "damaged" in shell("barge check -r repo", 2).stdout
    shell("barge verify --quick -r repo", 4)
    back_up(primary, repository)
    assert restored_marks(fleet, repository) == ["a"]


def test_extract_of_directories_records_damage():
    write_tree({"tree/file": noise(100_000)})
    shell("barge init -r repo && barge backup -r repo --files tree")
    spoil(largest("repo/packs/*/*"))
    shell("barge extract -r repo -C copy", 4)
    shell("barge check -r repo", 2)


@pytest.mark.parametrize("command, code", [("restore -r repo -D copy", 4), ("wal log -r repo", 4),
                                           ("wal get -r repo $NAME got", 200)])
def test_whoever_meets_damaged_wal_records_it(primary, repository, command, code):
    start_pushing(primary, repository)
    back_up(primary, repository)
    mark(primary, "a")
    push_all(primary)
    victim = stored_objects(repository)[-1]
    spoil(victim, -25)
    shell("barge check -r repo")
    shell(f"NAME={victim.name[:24]}; barge {command}", code)
    assert victim.name[:24] in shell("barge check -r repo", 2).stdout


@pytest.mark.parametrize("lost", ["the last segment", "all WAL", "a whole timeline"])
def test_pushed_wal_that_has_vanished_is_missed(primary, repository, lost):
    start_pushing(primary, repository)
    back_up(primary, repository)
    if lost == "a whole timeline":
        promote_in_place(primary)
    fill(primary, 1.5)
    push_all(primary)
    primary.stop()
    shell("barge check -r repo && barge init -r second && barge sync -r repo --to second")
    for place in ("repo", "second"):
        shell({"the last segment": f"rm {stored_objects(place)[-1]}",
               "all WAL": f"rm -r {place}/wal",
               "a whole timeline": f"rm -r {place}/wal/00000002 {place}/wal/history"}[lost])
        assert "would be refused" in shell(f"barge check -r {place}", 2).stdout
        shell(f"barge verify -r {place}", 4)
        assert not result_of(f"status -r {place}")["restorable"]
        assert shell(f"barge restore -r {place} -D refused || echo refused").stdout == "refused\n"


def test_lost_subject_is_reported_and_costs_nothing(fleet, primary, repository):
    mark(primary, "a")
    back_up(primary, repository)
    (repository / "subject").unlink()
    assert "subject" in shell("barge verify -r repo", 4).stderr
    assert "subject" in shell("barge check -r repo", 1).stdout
    assert restored_marks(fleet, repository) == ["a"]
    other = fleet.create("other").start()
    assert "system identifier" in failure(f"barge backup -r repo -d '{other.conninfo}'", 2)
    shell("barge verify -r repo && barge check -r repo")


def test_check_knows_the_wrong_server(fleet, primary, repository):
    primary.stop()
    old = fleet.copy(primary.directory, "old").start()
    back_up(primary.start(), repository)
    standby = fleet.base_backup(primary, "standby", "-R").start()
    primary.sql("CREATE ROLE watcher LOGIN")
    for server in (f"{primary.conninfo} user=watcher", standby.conninfo):
        shell(f"barge check -r repo -d '{server}'")
    for server, words in ((fleet.create("other").start(), "is another cluster"),
                          (old, "gone back in time")):
        assert words in shell(f"barge check -r repo -d '{server.conninfo}'", 2).stdout


def assert_not_synchronous(server):
    for options in ("", f"-d '{server.conninfo}'"):
        shell(f"barge check -r repo --require-synchronous {options}", 2)


@pytest.mark.parametrize("names", ["FIRST 1 (db2, barge)", "ANY 1 (barge, db2)", "db2, *"])
def test_receiver_that_a_commit_can_do_without_is_not_synchronous(fleet, primary, repository,
                                                                  receive, names):
    back_up(primary, repository)
    fleet.base_backup(primary, "db2", "-R").configure(cluster_name="db2").start()
    primary.configure(synchronous_standby_names=names)
    primary.wait_until("count(*) = 1 FROM pg_stat_replication WHERE sync_state <> 'async'")
    receiver = receive(primary.conninfo, repository, "--synchronous", "--upload-every", "200ms")
    assert "waits for this receiver" not in receiver.ready().log()
    assert_not_synchronous(primary)

    primary.configure(synchronous_standby_names="ANY 2 (barge, db2)")
    back_up(primary, repository)
    wait_until(lambda: result_of("status -r repo")["receivers"][0]["synchronous"], "it is required")
    shell(f"barge check -r repo --require-synchronous -d '{primary.conninfo}'")


def test_receiver_on_a_standby_is_not_synchronous(fleet, primary, repository, receive):
    standby = fleet.base_backup(primary, "standby", "-R")
    standby.configure(synchronous_standby_names="barge").start()
    receiver = receive(standby.conninfo, repository, "--synchronous").ready()
    back_up(primary, repository)
    assert "does not wait" in receiver.log()
    assert_not_synchronous(standby)


def test_receiver_that_has_gone_silent_is_not_synchronous(primary, repository, receive):
    protect(primary, repository, receive).stop()
    receiver = receive(primary.conninfo, repository, "--upload-every", "200ms").ready()
    shell("barge check -r repo --require-synchronous")
    receiver.process.kill()
    later = "faketime -f +1m barge check -r repo"
    shell(later)
    assert "silent" in shell(f"{later} --require-synchronous", 2).stdout


def test_receiver_that_is_no_longer_awaited_says_so(primary, repository, receive):
    protect(primary, repository, receive).stop()
    receive(primary.conninfo, repository, "--upload-every", "200ms").ready()
    shell("barge check -r repo --require-synchronous")
    primary.configure(synchronous_standby_names="")
    wait_until(lambda: not result_of("status -r repo")["receivers"][0]["synchronous"], "it notices")
    assert_not_synchronous(primary)
