"""Encryption, and a second repository."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest

from archiving import fill, make_synchronous, stored_objects, switch
from driving import failure, listed, noise, read_tree, result_of, shell, write_tree
from restoring import back_up, clock, mark, protect, restore, restored_marks
from support.programs import hand_to, wait_until
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


def all_that_can_be_read(repository):
    """Names, bytes, and whatever zstd makes of each stream in them."""
    zstd, space = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(32 << 20)
    zstd.ZSTD_decompress.restype = zstd.ZSTD_findFrameCompressedSize.restype = ctypes.c_ssize_t
    found = []
    for name, content in read_tree(repository).items():
        found += [name.encode(), content]
        for magic in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), content):
            rest = content[magic.start():magic.start() + (2 << 20)]
            size = zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
            size = zstd.ZSTD_decompress(space, ctypes.c_size_t(len(space)), rest,
                                        ctypes.c_size_t(max(size, 0)))
            found.append(ctypes.string_at(space, max(size, 0)))
    return b"".join(found)


def test_an_encrypted_repository_shows_nothing_that_a_plain_one_does(primary, receive):
    secrets = [b"secret_database", b"secret_file_name", b"secret row", b"secret label"]
    primary.sql("CREATE DATABASE secret_database")
    write_tree({"primary/secret_file_name": b""})
    shell("barge init -r plain && barge init -r sealed --encrypt --key-file key")
    for repository, options in (("plain", []), ("sealed", ["--key-file=key", "--spool=spool"])):
        receiver = receive(primary.conninfo, repository, *options, f"--slot={repository}").ready()
        back_up(primary, repository, f"--label 'secret label' {' '.join(options[:1])}")
        mark(primary, "secret row")
        switch(primary)
        wait_for_flush(primary)
        receiver.stop()
    plain, sealed = map(all_that_can_be_read, ("plain", "sealed"))
    assert [secret for secret in secrets if secret in plain] == secrets
    assert [secret for secret in [*secrets, b"PG_VERSION"] if secret in sealed] == []
    assert "not encrypted" in receive(primary.conninfo, "sealed", "--key-file=key",
                                      "--spool=sealed/spool").wait_for_exit(2)


def test_a_write_only_key_does_all_but_read(fleet, primary, receive, ssh_server, monkeypatch):
    shell("barge init -r repo --encrypt --key-file full && "
          "barge key write-only --key-file full -o limited")
    monkeypatch.setenv("BARGE_KEY_FILE", "limited")
    receiver = receive(primary.conninfo, "repo", "--spool=spool").ready()
    first = result_of(f"backup -r repo -d '{primary.conninfo}' --via db1 $SSH")
    mark(primary, "one")
    receiver.stop()
    Path("other").mkdir()
    hand_to("postgres", *map(Path, ("repo", "full", "other", "spool")))
    make_synchronous(primary, receive(primary.conninfo, "repo", "--spool=other", "--synchronous"))
    second = result_of(f"backup -r repo -d '{primary.conninfo}' --keep-last 1")
    assert second["bytes_stored"] < first["bytes_stored"] / 10
    assert second["expired"] == [first["id"]]
    mark(primary, "two")
    shell("barge status -r repo && barge check -r repo && barge verify -r repo --quick")

    shell("barge init -r second --config /dev/null --key-file full --encrypt")
    for command in ("restore -D copy", "extract -C copy", "export", "verify", "drill", "wal log",
                    "sync --to second", "dump --database postgres -o copy"):
        assert "write-only" in failure(f"barge {command} -r repo", 2)
    failure(f"barge wal get -r repo {stored_objects('repo')[0].name[:24]} copy", 200)
    assert not Path("copy").exists()
    assert restored_marks(fleet, "repo", "--key-file full") == ["one", "two"]
    shell(f"barge restore -r repo --key-file full -D db2:{os.getcwd()}/far $SSH")
    fill(primary, 1)
    assert restored_marks(fleet, "repo", "--key-file full --no-copy-wal") == ["one", "two"]


def test_init_guards_the_key():
    assert "loses the backups" in shell("barge init -r one --encrypt --key-file key").stderr
    key = Path("key").read_text()
    assert Path("key").stat().st_mode & 0o777 == 0o600
    Path("notes").write_text("mine")
    shell("barge init -r two --encrypt --key-file key && barge init -r plain && "
          "barge init -r three --encrypt --key-file other")
    for command, words in {
        "init -r new --encrypt --key-file notes": "not a key file",
        "init -r new --encrypt": "needs --key-file",
        "init -r new --key-file key": "--encrypt is not given",
        "init -r new --encrypt --key-file new/key": "inside its repository",
        "init -r plain --encrypt --key-file key": "is not encrypted",
        "key write-only --key-file other -o key": "exists",
        "list -r one": "is encrypted", "list -r one --key-file other": "wrong key",
        "list -r plain --key-file key": "is not encrypted", "list -r one --key-file no": "'no'",
    }.items():
        assert words in failure(f"barge {command}", 2)
    assert (Path("key").read_text(), Path("notes").read_text()) == (key, "mine")
    shell("barge list -r one --key-file <(cat key)")
    assert "secret=" not in failure('barge list -r one --key-file "$(cat key)"', 2)
    assert "--to-plain" in failure("barge sync -r one --key-file key --to plain", 2)
    shell("barge sync -r one --key-file key --to plain --to-plain")


def test_after_sync_the_second_restores_every_backup_and_instant(fleet, primary, repository,
                                                                 receive, bucket):
    second = f"s3://{bucket}/second"
    shell(f"barge init -r {second} --encrypt --key-file key && "
          "barge key write-only --key-file key -o limited")
    sync = f"sync -r repo --to {second} --to-key-file limited"
    receiver = protect(primary, repository, receive)
    xid = mark(primary, "one")
    time = clock(primary)
    mark(primary, "abandoned")
    first = result_of(sync)
    receiver.stop()
    primary.stop()
    branch = restore(fleet, repository, f"--xid {xid} --keep-settings "
                     "--set synchronous_standby_names= --set wal_keep_size=1GB").recover()
    receiver = receive(branch.conninfo, repository).ready()
    back_up(branch, repository)
    mark(branch, "two")
    wait_for_flush(branch)
    receiver.stop()
    later = result_of(sync)
    assert first["backups"] + later["backups"] == listed()
    assert later["bytes_stored"] < first["bytes_stored"] / 5
    again = result_of(sync)
    assert (again["backups"], again["wal_segments"], again["archive_bytes"]) == ([], 0, 0)

    # And back, from one key to another.
    windows = result_of("status -r repo")["windows"]
    shutil.rmtree(repository)
    shell("barge init -r third --encrypt --key-file other && "
          f"barge sync -r {second} --key-file key --to third --to-key-file other && "
          "barge verify -r third --key-file other")
    assert result_of("status -r third --key-file other")["windows"] == windows
    for options, marks in {"": ["one", "two"], f"--time '{time}'": ["one"],
                           "--timeline 1": ["one", "abandoned"],
                           f"--backup {first['backups'][0]}": []}.items():
        assert restored_marks(fleet, second, f"--key-file key {options}") == marks


def test_each_repository_expires_on_its_own(primary, repository, receive):
    receiver = protect(primary, repository, receive)

    def go_on():
        fill(primary, 1.5)
        return back_up(primary, repository)

    go_on()
    shell("barge init -r second && barge sync -r repo --to second && "
          "barge expire -r second --keep-last 1")
    oldest = stored_objects("second")[0]
    assert result_of("sync -r repo --to second")["backups"] == []
    assert stored_objects("second")[0].name[:24] == oldest.name[:24]

    go_on()
    newest = go_on()
    wait_until(lambda: len(stored_objects(repository)) > 8, "the WAL is stored")
    receiver.stop()
    shell("barge expire -r repo --keep-last 1")
    assert "had expired before it was copied" in shell("barge sync -r repo --to second", 3).stderr
    assert listed("second")[1:] == [newest]
    shell("barge sync -r repo --to second && barge verify -r second")


def test_sync_refuses_what_would_mix_and_passes_over_damage(primary, repository, ssh_server):
    write_tree({"tree/file": noise(1000)})
    shell("barge init -r files && barge backup -r files --files tree && barge init -r second")
    back_up(primary, repository)
    assert "holds the cluster" in failure("barge sync -r files --to repo", 2)
    assert "same repository" in failure("barge sync -r files --to ./files/", 2)
    next(Path("files").glob("packs/*/*")).unlink()
    failure("barge sync -r files --to second", 4)
    shell("barge backup -r files --files tree")
    command = (f"barge sync -r files --to db1:{os.getcwd()}/second $SSH "
               "--remote-command 'barge serve --append-only #'")
    assert "is damaged" in failure(command, 4)
    assert listed("second") == listed("files")[1:]
    shell(command)
