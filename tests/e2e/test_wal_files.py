"""`wal push` and `wal get`, as a server calls them."""

import json
import shutil
from pathlib import Path

import pytest

from archiving import fill, prepare_recovery, recover, stored_objects, switch
from driving import failure, flip_bit, shell, spoil
from restoring import back_up
from support import postgres
from support.programs import hand_to

pytestmark = pytest.mark.in_memory


@pytest.fixture
def archived(fleet, primary, repository):
    """A base backup, after which the server has pushed eight or more segments and stopped."""
    primary.stop()
    primary.configure(archive_mode="on", wal_keep_size="1GB",
                      archive_command=f"{shutil.which('barge')} wal push --repo {repository} %p")
    base = fleet.base_backup(primary.start(), "base", "-X", "none").configure(archive_mode="off")
    fill(primary, 8)
    last = switch(primary)
    primary.wait_until(f"last_archived_wal >= '{last}' AND failed_count = 0 FROM pg_stat_archiver")
    primary.stop()
    return base


def test_pushed_wal_recovers_and_is_never_replaced(fleet, archived, repository):
    copy = recover(fleet, archived, repository)
    assert copy.value("SELECT count(*) FROM ledger") == 8000
    assert not (copy.directory / "pg_wal" / "barge-read-ahead").exists()

    before = {path: path.read_bytes() for path in stored_objects(repository)}
    name = stored_objects(repository)[3].name[:24]
    shutil.copy(f"primary/pg_wal/{name}", name)
    push = f"barge wal push --repo {repository} {name}"
    assert json.loads(shell(f"{push} --json").stdout)["stored"] is False
    flip_bit(name, 500_000)
    assert "different content" in failure(push, 1)
    shell(f"truncate -s 1000 {name}")
    assert "1000 bytes of 1048576" in failure(push, 4)
    assert {path: path.read_bytes() for path in stored_objects(repository)} == before

    Path("00000002.history").write_text("1\t0/3000000\treason\n")
    push = f"barge wal push --repo {repository} 00000002.history"
    shell(f"{push} && {push}")
    Path("00000002.history").write_text("1\t0/4000000\treason\n")
    assert "different content" in failure(push, 1)

    other = fleet.create("other")
    assert "system identifier" in failure(
        f"barge wal push --repo {repository} $(ls -d {other.directory}/pg_wal/0* | head -1)", 2)


def test_get_exits_1_only_at_the_true_end(archived, repository):
    """Case 8."""
    get = f"barge wal get --repo {repository}"
    for name in ("000000010000000100000000", "00000002.history", "000000020000000000000001"):
        assert shell(f"{get} {name} got", 1).stderr == ""
    for command in (get, f"{get} --nonsense a b", f"{get} ../subject got", "barge wal get a b",
                    "barge wal get --repo unmounted 00000002.history got",
                    f"barge --jobs 0 wal get --repo {repository} 00000002.history got",
                    f"{get} {stored_objects(repository)[0].name[:24]} missing/got"):
        failure(command, 200)
    assert not Path("got").exists()


@pytest.mark.parametrize("fault, complaint", [("flipped", "damaged"), ("missing", "has a gap"),
                                              ("cut off", "the gate is shut")])
def test_fault_in_mid_replay_stops_recovery(fleet, archived, repository, ssh_server, fault,
                                            complaint):
    """Case 8."""
    victim = stored_objects(repository)[5]
    location, options = repository, ""
    if fault == "flipped":
        spoil(victim)
    elif fault == "missing":
        victim.unlink()
    else:
        shell("cp sshd/client key")
        hand_to(postgres.USER, fleet.directory / "key")
        Path("gate").write_text('echo >> "$0.uses"; [ $(wc -l < "$0.uses") -le 5 ] && '
                                'exec barge "$@"; echo the gate is shut >&2; exit 1')
        location = f"db1:{repository}"
        options = (f"--ssh-config {ssh_server.client_config} --identity {fleet.directory}/key "
                   f"--remote-command 'sh {fleet.directory}/gate' --read-ahead 0")
    assert prepare_recovery(archived, location, options).launch().wait(120) != 0
    log = archived.log()
    assert "restored log file" in log and "exit code 200" in log and complaint in log
    assert "selected new timeline" not in log


def test_verify_checks_a_record_that_lies_across_segments(primary, repository):
    primary.configure(wal_keep_size="1GB")
    back_up(primary, repository)
    switch(primary)
    first = primary.value("SELECT pg_walfile_name(pg_logical_emit_message(false, 'x', 'start'))")
    primary.value("SELECT pg_logical_emit_message(false, 'x', repeat('x', 1500000))")
    second = switch(primary)
    shell(f"cp primary/pg_wal/{{{first},{second}}} .")
    shell(f"printf y | dd of={second} bs=1 seek=1000 conv=notrunc")
    shell(f"cp -a repo other && barge wal push -r other {first}")
    assert "is not continued" in failure(f"barge wal push -r other {second}", 1)
    # In this order, neither has the other to be held against.
    shell(f"barge wal push -r repo {second} && barge wal push -r repo {first}")
    assert f"{second} is damaged" in shell("barge verify -r repo", 4).stderr
