"""What earlier releases stored opens whole. tests/fixtures/make.py tells what a fixture holds."""

import json
from pathlib import Path

import pytest

from archiving import switch
from driving import assert_same_content, assert_same_tree, failure, result_of, shell
from restoring import back_up, mark, marks, restore, restored_marks
from support import releases
from support.programs import ROOT

pytestmark = pytest.mark.in_memory


@pytest.fixture(params=["format-1", "format-2"])
def facts(request):
    shell(f"tar --acls -xpf {ROOT}/tests/fixtures/{request.param}.tar.zst")
    return json.loads(Path("facts.json").read_text())


@pytest.mark.root
def test_archives_and_backups_of_directories(facts):
    shell("barge verify -i tree.tar.zst && barge verify -r files")
    for number, source in enumerate(["-i tree.tar.zst", "-r files"]):
        shell(f"barge extract {source} -C {number} && barge extract {source} -C part{number} "
              "tree/inner")
        assert_same_tree("tree", f"{number}/tree")
        assert_same_tree("tree/inner", f"part{number}/tree/inner")
    shell("barge extract -i tree.fa -C fa")
    assert_same_content("tree/inner", "fa/tree/inner")
    assert result_of("backup -r files --files tree")["bytes_stored"] < 20_000


@pytest.mark.parametrize("major", [15], indirect=True)
@pytest.mark.parametrize("repository", ["plain", "sealed"])
def test_repositories_spools_and_keys(fleet, facts, major, repository, monkeypatch):
    assert facts["major"] == major
    if repository == "sealed":
        monkeypatch.setenv("BARGE_KEY_FILE", "write-only.key")
        shell("barge wal upload -r sealed --spool spool")
        assert "write-only" in failure("barge verify -r sealed", 2)
        monkeypatch.setenv("BARGE_KEY_FILE", "full.key")
    shell(f"barge verify -r {repository}")
    backups = result_of(f"list -r {repository}")["backups"]
    assert [(backup["label"], backup["pinned"]) for backup in backups] == [
        ("first", False), ("second", True)]
    rows = ["expired", "first", "second", "spooled"]
    assert restored_marks(fleet, repository, f"--backup {backups[0]['id']}") == rows[:2]
    assert restored_marks(fleet, repository, f"--time '{facts['instant']}'") == rows[:3]
    server = restore(fleet, repository, "--keep-settings").recover()
    assert marks(server) == rows

    back_up(server, repository, "--keep-last 1")
    shell(f"barge verify -r {repository}")
    assert restored_marks(fleet, repository) == rows


@pytest.fixture(scope="session")
def format_1_program():
    return releases.format_1_program()


@pytest.mark.long
@pytest.mark.parametrize("appends_only", [False, True])
def test_format_1_refuses_what_it_would_misread(fleet, primary, ssh_server, format_1_program,
                                                appends_only):
    place = ("-r db1:$PWD/repo $SSH --remote-command 'barge serve --append-only #'"
             if appends_only else "-r repo")
    server = f"-d '{primary.conninfo}'"
    primary.stop()
    twin = fleet.copy(primary.directory, "twin").start()
    mark(primary.start(), "former")
    shell(f"{format_1_program} init -r repo && {format_1_program} backup -r repo {server}")
    shell(f"barge verify {place} && barge restore {place} -D trial && "
          f"{format_1_program} verify -r repo")

    mark(twin, "adopted")
    shell(f"barge backup {place} -d '{twin.conninfo}' --adopt")
    segment = primary.directory / "pg_wal" / switch(primary)
    commands = ["restore -D copy", "list", "verify", "status", "expire --keep-last 1", "drill",
                f"backup {server}", "export -o out", "wal log", "wal get 00000002.history got",
                f"wal receive {server}", *([] if appends_only else [f"wal push {segment}"])]
    for command in commands:
        result = shell(f"! timeout 20 {format_1_program} {command} -r repo")
        assert "upgrade barge" in result.stderr, command
    assert restored_marks(fleet, "repo") == ["adopted"]
    shell("barge verify -r repo && barge check -r repo")
