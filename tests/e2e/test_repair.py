"""Damage to a repository: what readers heal, and what `repair` and `sync` put right."""

import os
import shutil
from pathlib import Path

import pytest

from archiving import fill, stored_objects, switch
from driving import (assert_same_content, failure, flip_bit, largest, listed, noise, overwrite,
                     read_tree, result_of, shell, spoil, write_tree)
from restoring import back_up, mark, protect, restore, restored_marks
from support.programs import ROOT, TOOLS, run, wait_until

pytestmark = pytest.mark.in_memory

APPEND_ONLY = "$SSH --remote-command 'barge serve --append-only #'"
# One object of each kind in the fixture's encrypted repository.
KINDS = ["barge-repository", "barge-repository.2", "subject", "subject.2", "keys/*.1", "keys/*.2",
         "journal/*/*.1", "journal/*/*.2", "summaries/*", "snapshots/*", "indexes/*/*", "packs/*/*",
         "generations/in-use", "ends/*/*", "generations/*/receiver/*", "generations/*/wal/0*/*/*",
         "generations/*/wal/history/*", "generations/*/wal/timelines/*"]


@pytest.fixture(scope="session")
def bad_sector(programs):
    run("cc", "-shared", "-fPIC", "-o", programs / "bad-sector.so", TOOLS / "bad-sector.c")
    return programs / "bad-sector.so"


def restored_files(prefix=""):
    """Returns None if the restore is refused."""
    shutil.rmtree("copy", ignore_errors=True)
    status = shell(f"{prefix} barge restore -q -r repo -D copy >&2; echo $?").stdout.strip()
    assert status in ("0", "2", "3", "4")
    files = read_tree("copy")
    for differing in ("postgresql.auto.conf", "pg_wal/barge-owner"):
        files.pop(differing, None)
    return None if status in ("2", "4") else files


@pytest.mark.parametrize("kind", KINDS)
def test_each_harm_to_each_kind_of_object(kind, bad_sector, monkeypatch):
    shell(f"tar -xf {ROOT}/tests/fixtures/format-2.tar.zst ./sealed ./spool ./full.key; "
          "chmod 600 full.key; mv sealed repo")
    monkeypatch.setenv("BARGE_KEY_FILE", "full.key")
    shell("barge wal upload -r repo --spool spool; rm -r spool; "
          "barge init -r second --encrypt --key-file second.key; "
          "barge sync -r repo --to second --to-key-file second.key")
    expected = restored_files()
    shell("cp -a repo pristine")
    # The object is the last of its kind, or the largest if that says more.
    is_bulk = kind.startswith(("packs", "indexes")) or "/0*" in kind
    path = largest(f"repo/{kind}") if is_bulk else max(Path().glob(f"repo/{kind}"))
    size = path.stat().st_size
    sector = size // 3 // 4096 * 4096
    harms = {"flip": lambda: flip_bit(path, sector + 25),
             "zero": lambda: overwrite(path, sector, bytes(4096)),
             "unreadable": lambda: None,
             "truncate": lambda: os.truncate(path, sector + 25),
             "delete": path.unlink}
    for name, harm in harms.items():
        shell("rm -r repo; cp -a pristine repo")
        harm()
        prefix = (f"LD_PRELOAD={bad_sector} BAD_SECTOR={path.stat().st_ino}:{sector}"
                  if name == "unreadable" else "")
        is_healed = name in ("flip", "zero", "unreadable")
        if is_healed:
            assert restored_files(prefix) == expected, name
            found = shell(f"{prefix} barge verify -r repo", 4).stderr
            assert str(path.relative_to("repo")) in found and "cannot be restored" not in found
        elif (files := restored_files()) is not None:
            # A restore may take an earlier backup, but gives no byte that is not the right one.
            assert files == expected or files["backup_label"] != expected["backup_label"], name
        source = "" if is_healed else "--from second --from-key-file second.key"
        shell(f"{prefix} barge repair -r repo {source} && {prefix} barge verify -r repo")
        assert restored_files(prefix) == expected, name
        assert result_of("status -r repo")["repairable_objects"] == [], name


def test_every_reader_heals_and_records_and_check_asks_for_a_repair(fleet, primary, repository,
                                                                    receive, ssh_server):
    receiver = protect(primary, "repo", receive)
    fill(primary, 2)
    mark(primary, "kept")
    name = switch(primary)
    wait_until(lambda: any(name in path.name for path in stored_objects("repo")), "it is stored")
    receiver.stop()
    shell("rm -r repo/spool; cp -a repo pristine; barge init -r second")
    check = "barge check -r repo --max-wal-age off"
    for reader, pattern in [("restore -r db1:$PWD/repo $SSH -D copy", "packs/*/*"),
                            ("restore -r repo $SSH -D db1:$PWD/far", "packs/*/*"),
                            ("extract -r repo -C out", "indexes/*/*"),
                            ("export -r repo -o out.tar.zst", "packs/*/*"),
                            ("dump -r repo --database postgres -o dump", "packs/*/*"),
                            ("sync -r repo --to second", "packs/*/*"),
                            (f"wal get -r repo {name} got", f"wal/0*/*/{name}*"),
                            (f"backup -r repo -d '{primary.conninfo}'", "snapshots/*")]:
        shell(f"rm -r repo; cp -a pristine repo; {check}")
        path = largest(f"repo/{pattern}")
        overwrite(path, 100, bytes(65536 if "packs" in pattern else 100))
        assert "nothing is lost" in shell(f"barge {reader}").stderr, reader
        assert "barge repair" in shell(check, 1).stdout, reader
    assert result_of("repair -r repo")["repaired"] == [str(path.relative_to("repo"))]
    shell(f"{check} && barge verify -r repo")
    assert restored_marks(fleet, "second") == ["kept"]


def test_sync_repairs_its_destination_in_either_direction(fleet, primary, repository, receive):
    receiver = protect(primary, "repo", receive)
    fill(primary, 3)
    mark(primary, "kept")
    receiver.stop()
    shell("barge init -r off --encrypt --key-file key; barge key write-only --key-file key -o w; "
          "barge sync -r repo --to off --key-file w")
    for damaged, key, command in [("off", "--key-file key", "-r repo --to off --key-file w"),
                                  ("repo", "", "-r off --to repo --key-file key --to-plain")]:
        spoil(largest(f"{damaged}/packs/*/*"))
        spoil(stored_objects(damaged)[-2])
        flip_bit(largest(f"{damaged}/indexes/*/*"), 50)
        shell(f"barge verify -r {damaged} {key}", 4)
        assert len(repaired := result_of(f"sync {command}")["repaired"]) == 3, repaired
        shell(f"barge verify -r {damaged} {key}")
        assert restored_marks(fleet, damaged, key) == ["kept"]


def test_on_a_store_that_only_appends_a_repair_only_appends(fleet, primary, repository, receive,
                                                            ssh_server):
    receiver = protect(primary, "repo", receive)
    fill(primary, 3)
    mark(primary, "kept")
    receiver.stop()
    shell("barge init -r second; barge sync -r repo --to second; rm -r repo/spool")
    spoil(largest("repo/packs/*/*"))
    spoil(stored_objects("repo")[-2])
    flip_bit(largest("repo/indexes/*/*"), 50)
    flip_bit("repo/barge-repository", 20)
    spoil(min(Path().glob("repo/journal/*/*.1")))
    before = read_tree("repo")
    del before[".lock"]
    shell(f"barge repair -r db1:$PWD/repo {APPEND_ONLY} --from second && barge verify -r repo")
    assert before.items() < read_tree("repo").items()
    assert restored_marks(fleet, "repo") == ["kept"]
    shell("barge repair -r repo && barge expire -r repo --keep-last 1 && barge verify -r repo")
    assert read_tree("repo/repairs") == {}
    assert restored_marks(fleet, "repo") == ["kept"]


def test_s3_has_no_parity_and_is_repaired_from_a_second_repository(bucket, s3_server):
    write_tree({"tree/file": noise(9 << 20)})
    assert not result_of(f"init -r s3://{bucket}/r")["parity"]
    assert result_of(f"backup -r s3://{bucket}/r --files tree")["bytes_stored"] < 1.01 * (9 << 20)
    shell(f"barge init -r second && barge sync -r s3://{bucket}/r --to second")
    client = s3_server.client()
    for prefix in ("packs", "snapshots"):
        key = client.list_objects_v2(Bucket=bucket, Prefix=f"r/{prefix}")["Contents"][0]["Key"]
        client.put_object(Bucket=bucket, Key=key, Body=b"junk")
        shell(f"barge repair -r s3://{bucket}/r --from second && barge verify -r s3://{bucket}/r")
    shell(f"barge extract -r s3://{bucket}/r -C out")
    assert_same_content("tree", "out/tree")


def test_a_repair_names_what_it_cannot_save_and_refuses_another_cluster(primary, repository):
    backup = back_up(primary, "repo")
    spoil(largest("repo/packs/*/*"))
    result = result_of("repair -r repo", 4)
    assert {loss["backup"] for loss in result["losses"]} == {backup}
    assert 0 < sum(loss["length"] for loss in result["losses"]) <= 256 << 10
    assert all((primary.directory / loss["path"]).exists() for loss in result["losses"])
    write_tree({"tree/file": b"x"})
    shell("barge init -r files && barge backup -r files --files tree")
    assert "same cluster" in failure("barge repair -r repo --from files", 2)
    assert "not a barge repository" in failure("barge repair -r tree", 2)


def test_a_cluster_survives_the_loss_of_its_journal_and_both_identities(fleet, primary, repository):
    primary.stop()
    twin = fleet.copy(primary.directory, "twin").start()
    mark(primary.start(), "former")
    first = back_up(primary, "repo")
    shell(f"barge pin -r repo {first}")
    mark(twin, "adopted")
    second = back_up(twin, "repo", "--adopt")
    shell("rm -r repo/journal repo/barge-repository* repo/subject*")
    assert "barge repair" in failure("barge init -r repo", 2)
    assert result_of("repair -r repo")["relisted_backups"] == sorted([first, second])
    assert listed() == [first, second]
    shell("barge verify -r repo && barge check -r repo")
    assert restored_marks(fleet, "repo") == ["adopted"]
    assert "--adopt" in shell(f"barge backup -r repo -d '{primary.conninfo}'").stderr
    third = back_up(twin, "repo", "--keep-last 1")
    assert {first, third} <= set(listed())
    assert restored_marks(fleet, "repo", f"--backup {first}") == ["former"]


def test_format_1_has_ways_back_too():
    shell(f"tar -xf {ROOT}/tests/fixtures/format-1.tar.zst ./files ./plain")
    backups = {name: listed(name) for name in ("files", "plain")}
    flip_bit("files/barge-repository", 20)
    shell("rm -r {files,plain}/journal plain/summaries")
    shell("barge repair -r files && barge verify -r files")
    assert sorted(listed("files")) == sorted(backups["files"])
    assert "2026-12-26 16:46:28" in shell("TZ=UTC barge list -r files").stdout
    assert "barge extract" in shell("barge repair -r plain", 4).stderr
    shell(f"barge extract -r plain --backup {backups['plain'][-1]} -C out", 3)
    assert Path("out/backup_label").exists()


def test_samples_go_through_the_whole_repository(primary, repository, receive):
    receiver = protect(primary, "repo", receive)
    fill(primary, 8)
    receiver.stop()
    runs = 1
    while not result_of("verify -r repo --sample 20%")["last_sample"]:
        assert "verified" not in result_of("status -r repo")
        runs += 1
    assert 1 < runs <= 5 and "verified" in result_of("status -r repo")

    damaged = [*stored_objects("repo"), *Path().glob("repo/packs/*/*")]
    for path in damaged:
        flip_bit(path, 25)
    for _ in range(5):
        shell("barge verify -r repo --sample 20 || test $? = 4")
    assert result_of("status -r repo")["repairable_objects"] == sorted(
        str(path.relative_to("repo")) for path in damaged)
    for options in ("0", "101", "many", "5 --quick", "5 --backup latest"):
        assert "--sample" in failure(f"barge verify -r repo --sample {options}", 2)


@pytest.mark.parametrize("lost", ["all", "the last"])
def test_nothing_expires_or_passes_while_the_journal_lacks_backups(lost):
    write_tree({"tree/file": b"x"})
    backup = "barge backup -r repo --files tree"
    shell(f"barge init -r repo; barge init -r second; {backup}; barge pin -r repo latest")
    shell(f"{backup}; {backup}; {backup}")
    before = listed()
    shell("rm -r repo/journal" if lost == "all" else "rm repo/journal/*/*00[3-9].?")
    for command in ("expire --keep-last 1", "verify", "sync --to second"):
        assert "barge repair" in shell(f"barge {command} -r repo", 4).stderr
    shell("barge list -r repo", 3)
    assert "journal" in shell("barge check -r repo", 2).stdout
    if lost == "all":
        shell(f"{backup} --keep-last 1; test $? != 0")
    shell("barge repair -r repo && barge verify -r repo")
    assert listed()[:4] == before
    shell("barge expire -r repo --keep-last 1")
    assert listed()[0] == before[0] and len(listed()) == 2


def test_sync_does_not_make_a_test_copy_the_real_server(fleet, primary, repository):
    mark(primary, "real")
    back_up(primary, "repo")
    copy = restore(fleet, "repo").recover()
    mark(copy, "test")
    shell("barge init -r own; barge init -r far")
    back_up(copy, "own")
    assert "restored copy" in failure("barge sync -r own --to repo", 2)
    assert restored_marks(fleet, "repo") == ["real"]
    for options, second in (("", "far"), ("", "far"), ("--adopt", "repo")):
        back_up(copy, "own", options)
        shell(f"barge sync -r own --to {second}")
    assert restored_marks(fleet, "repo") == ["real", "test"]
