"""Changing a repository's key, and keys that come from a command."""

import datetime
import itertools
import subprocess
from pathlib import Path

import pytest

from archiving import fill, make_synchronous, stored_segments, switch
from driving import (assert_same_content, failure, killed_at_sync, listed, noise, read_tree,
                     result_of, shell, write_tree)
from restoring import back_up, clock, mark, marks, restore, restored_marks
from support import postgres
from support.programs import ROOT, hand_to, wait_until

pytestmark = pytest.mark.in_memory

ROTATE = "key rotate -r repo --key-file old -o new"


@pytest.fixture
def files():
    """Returns the id of a backup of `tree`, made with the key `old`."""
    write_tree({"tree/file": noise(1 << 20)})
    shell("barge init -r repo --encrypt --key-file old; barge key write-only --key-file old -o w1")
    return result_of("backup -r repo --key-file w1 --files tree --keep-daily 3")["id"]


def test_the_old_key_opens_nothing_new_and_expiry_ends_its_reach(files):
    pinned = result_of("backup -r repo --key-file w1 --files tree")["id"]
    shell(f"barge pin -r repo --key-file w1 {pinned}")
    before = read_tree("repo")
    told = shell(f"barge {ROTATE}").stderr
    assert all(words in told for words in ("write-only key", "full-size", "pinned: 1"))
    assert read_tree("repo").keys() - before.keys() == {"keys/000001.1", "keys/000001.2"}
    assert Path("new").stat().st_mode & 0o777 == 0o600

    for key, command in itertools.product(("old", "w1"), ("backup --files tree", "expire "
                                          "--keep-last 1", "status", "extract -C no")):
        assert "was replaced" in failure(f"barge {command} -r repo --key-file {key}", 2)
    shell("barge key write-only --key-file new -o w2")
    newest = result_of("backup -r repo --key-file w2 --files tree")
    assert newest["bytes_stored"] > 1 << 20
    assert result_of("backup -r repo --key-file w2 --files tree")["bytes_stored"] < 20_000
    for key, backup, code in (("new", files, 0), ("new", newest["id"], 0), ("old", pinned, 3)):
        shell(f"rm -rf out; barge extract -r repo --key-file {key} --backup {backup} -C out", code)
        assert_same_content("tree", "out/tree")
    shell(f"barge extract -r repo --key-file old --backup {newest['id']} -C no", 1)

    reach = result_of("status -r repo --key-file w2")["old_key"]
    assert (reach["backups"], reach["pinned"]) == (2, 1) and "until" in reach
    shell("barge expire -r repo --key-file w2 --keep-last 1; barge verify -r repo --key-file new")
    shell(f"barge unpin -r repo --key-file w2 {pinned}; barge expire -r repo --key-file w2 "
          "--keep-last 1")
    assert "the old key opens no backup" in shell("barge status -r repo --key-file w2").stdout
    assert not any(name in before for name in read_tree("repo") if name.startswith("packs/"))


def test_status_says_when_the_retention_rules_end_the_old_keys_reach(files):
    shell(f"barge {ROTATE}")
    until = result_of("status -r repo --key-file new")["old_key"]["until"]
    days = (datetime.datetime.fromisoformat(until) - datetime.datetime.now(datetime.UTC)).days
    assert days in (2, 3)
    assert "still opens 1 backup until about" in shell("barge status -r repo --key-file new").stdout


def test_mistakes_change_nothing(files):
    shell("barge init -r other --encrypt --key-file another; barge init -r plain")
    before = read_tree("repo")
    for options, words in {"-r repo --key-file w1 -o new": "write-only",
                           "-r repo --key-file old -o another": "exists",
                           "-r repo --key-file old -o old": "exists",
                           "-r repo --key-file old -o repo/new": "inside",
                           "-r repo --key-file old -o -": "-o",
                           "-r repo --key-file another -o new": "wrong key",
                           "-r plain --key-file old -o new": "not encrypted"}.items():
        assert words in failure(f"barge key rotate {options}", 2)
    assert read_tree("repo").keys() == before.keys() and not Path("new").exists()
    shell(f"barge {ROTATE}")
    assert "was replaced" in failure("barge key rotate -r repo --key-file old -o newer", 2)
    assert not Path("newer").exists()


def test_a_killed_rotation_leaves_one_key_working_and_is_finished_by_the_same_command(files):
    shell("cp -a repo pristine")
    for count in itertools.count(1):
        shell("rm -rf repo new out; cp -a pristine repo")
        status = subprocess.run([*killed_at_sync(count), "barge", *ROTATE.split()],
                                capture_output=True).returncode
        works = [key for key in ("old", "new") if subprocess.run(
            ["barge", "extract", "-r", "repo", "--key-file", key, "-C", "out"],
            capture_output=True).returncode == 0]
        assert len(works) == 1
        shell(f"barge {ROTATE} && barge verify -r repo --key-file new")
        if status == 0:
            break
    assert count > 4


def test_a_running_receiver_loses_nothing(fleet, primary, receive):
    shell("barge init -r repo --encrypt --key-file old; barge key write-only --key-file old -o db")
    options = (primary.conninfo, "repo", "--key-file=db", "--spool=spool", "--synchronous")
    receiver = make_synchronous(primary, receive(*options))
    back_up(primary, "repo", "--key-file db")
    mark(primary, "before")
    instant = clock(primary)
    shell(f"barge {ROTATE}")
    mark(primary, "during")
    fill(primary, 2)
    name = switch(primary)
    receiver.wait_for("was replaced").close()
    receiver = receive(*options).wait_for("was replaced")
    mark(primary, "restarted")
    assert name not in stored_segments("repo")
    assert "was replaced" in failure(
        f"barge wal push -r repo --key-file db {primary.directory}/pg_wal/{name}", 2)

    shell("barge key write-only --key-file new -o next && mv next db")
    wait_until(lambda: name in stored_segments("repo"), "the receiver has read its key again")
    receiver.stop()
    shell("rm -r spool; barge verify -r repo --key-file new")
    assert restored_marks(fleet, "repo", "--key-file new") == ["before", "during", "restarted"]
    assert restored_marks(fleet, "repo", f"--key-file new --time '{instant}'") == ["before"]
    backup = listed("repo --key-file new")[0]
    copy = restore(fleet, "repo", f"--key-file old --backup {backup}", code=3)
    assert marks(copy.recover()) == []


def test_a_key_can_come_from_a_command(fleet, primary, receive, repository, monkeypatch):
    shell("rm -r repo/*; barge init -r repo --encrypt --key-file key; base64 key >vault; rm key")
    hand_to(postgres.USER, Path("vault").absolute())
    command = f"test 100% && base64 -d '{Path('vault').absolute()}'"
    monkeypatch.setenv("BARGE_KEY_COMMAND", command)
    receiver = receive(primary.conninfo, "repo", "--spool=spool").ready()
    back_up(primary, "repo")
    mark(primary, "fetched")
    fill(primary, 2)
    receiver.stop()
    shell("rm -r spool; barge key write-only -o w; barge init -r second --encrypt; "
          "barge sync -r repo --to second && barge list -r second --key-file w")
    copy = restore(fleet, "repo", "--no-copy-wal")
    monkeypatch.delenv("BARGE_KEY_COMMAND")
    assert marks(copy.recover()) == ["fetched"]

    shell("barge key rotate -r repo --key-command 'base64 -d vault' -o new")
    message = failure("barge list -r repo --key-command 'cat new; echo sealed >&2; exit 7'", 1)
    assert "7: sealed" in message and "secret" not in message
    assert "not a key" in failure("barge list -r repo --key-command 'echo oops'", 2)
    assert "not both" in failure("barge list -r repo --key-command 'cat new' --key-file new", 2)


@pytest.mark.parametrize("major", [15], indirect=True)
def test_format_1_takes_new_backups_unchanged_and_rotates(fleet, major, monkeypatch):
    shell(f"tar -xf {ROOT}/tests/fixtures/format-1.tar.zst; mv sealed repo; mv full.key old; "
          "barge wal upload -r repo --spool spool --key-file old")
    before = {name: content for name, content in read_tree("repo").items()
              if name.startswith(("barge-", "packs", "indexes", "snapshots", "journal", "wal"))}
    shell(f"barge {ROTATE}")
    assert "was replaced" in failure("barge status -r repo --key-file write-only.key", 2)
    monkeypatch.setenv("BARGE_KEY_FILE", "new")
    first = listed()[0]
    server = restore(fleet, "repo", "--keep-settings").recover()
    server.configure(synchronous_standby_names="")
    mark(server, "new")
    back_up(server, "repo")
    assert before.items() < read_tree("repo").items()
    shell("rm -r repo/journal repo/summaries/0*; barge repair -r repo && barge verify -r repo")
    assert restored_marks(fleet, "repo", f"--backup {first}") == ["expired", "first"]
    assert restored_marks(fleet, "repo")[-2:] == ["spooled", "new"]


def test_the_old_key_stays_refused_if_the_rotation_is_lost(files):
    shell(f"barge {ROTATE} && barge backup -r repo --key-file new --files tree; rm -r repo/keys")
    assert "was replaced" in failure("barge backup -r repo --key-file w1 --files tree", 2)
    assert "barge repair" in failure("barge verify -r repo --key-file new", 2)
    shell("barge repair -r repo --key-file new && barge verify -r repo --key-file new")
