"""Profiles with several sections, `status --all`, `check --all` and `barge run`."""

import json
import re
import shutil
import socket
from pathlib import Path

import pytest

from driving import failure, listed, read_tree, result_of, shell, write_tree
from restoring import protect
from support.programs import CACHE

pytestmark = pytest.mark.in_memory


@pytest.fixture
def configure(scratch, monkeypatch):
    monkeypatch.setenv("BARGE_CONFIG", str(scratch / "barge.conf"))
    write_tree({"tree/file": b"content"})
    return lambda text: Path("barge.conf").write_text("files = tree\n" + text)


def tasks(profile, expect=0, **options):
    return [f"{task['command']} {task['profile']} {task['exit_code']}"
            for task in result_of(f"run --profile {profile}", expect, **options)["tasks"]]


def test_section_of_a_command_comes_first_and_off_takes_back_a_rule(configure):
    configure("keep-last = 1\nlabel = global\n[global:backup]\nlabel = backups\n"
              "[a]\nrepo = a\n[b]\nrepo = b\nkeep-last = OFF\nlabel = off\n"
              "[c]\nrepo = c\nlabel = c\nkeep-last = none\n[C : backup]\nlabel = 'off'\n")
    for profile, labels in {"a": ["backups"], "b": ["", ""], "c": ["off", "off"]}.items():
        shell(f"export BARGE_PROFILE={profile}; barge init; barge backup; barge backup")
        assert [backup.get("label", "")
                for backup in result_of(f"list -r {profile}")["backups"]] == labels


@pytest.mark.parametrize("text, words", [
    ("[a:restor]\nset = x=1", "line 4: there is no command 'restor'"),
    ("[a:restore]\nkeep-last = 1", "line 5: 'barge restore' has no option --keep-last"),
    ("[a:restore]\ndelta = yes", "line 5: delta is for one run"),
    ("[a:second]\nidentity = key", "line 5: identity cannot differ"),
    ("to = b\n[a:second]\nrepo = c", "is given twice"),
    ("[a:expire]\nkeep-last = 9", "line 5: keep-last cannot differ"),
    ("[a:backup]\nrepo = b", "line 5: repo cannot differ"),
    ("[b:second]\nrepo = b", "line 4: there is no section [b]"),
    ("last = 7", "last is for one run"),
    ("notify = 127.0.0.1/hook", "line 4: notify"),
    ("all = yes", "all is for one run")])
def test_wrong_sections_are_refused_with_their_line(configure, text, words):
    configure(f"[a]\nrepo = a\n{text}\n")
    assert words in failure("barge init --profile a", 2)
    assert not Path("a").exists()


def test_second_repository_has_its_own_key_and_never_the_rules_of_the_first(configure):
    start = "keep-last = 1\n[a]\nrepo = a\nkey-file = a.key\n"
    configure(start + "to = b\n[a:second]\nkey-file = b.key\n")
    shell("barge init --profile a --encrypt; barge init --profile a:second --encrypt")
    assert tasks("a") == ["backup a 0", "sync a 0", "verify a 0", "verify a:second 0"]
    assert tasks("a") == tasks("a") == ["backup a 0", "sync a 0"]
    shell("BARGE_REPO=a barge expire --profile a:second")
    assert "BARGE_KEEP_LAST" in failure("BARGE_KEEP_LAST=1 barge expire --profile a:second", 2)
    assert (len(listed("a --key-file a.key")), len(listed("b --key-file b.key"))) == (1, 3)
    configure(start + "[a:second]\nrepo = b\nkey-file = b.key\nkeep-last = 2\n")
    assert tasks("a") == ["backup a 0", "sync a 0", "expire a:second 0"]
    assert len(listed("b --key-file b.key")) == 2
    shell("barge extract --profile a:second -C out")
    assert read_tree("out") == {"tree/file": b"content"}
    for command in ("backup", "sync", "run"):
        assert "leave out :second" in failure(f"barge {command} --profile a:second", 2)


def test_run_goes_on_after_a_failure_and_verifies_when_that_is_due(configure):
    configure("[a]\nrepo = a\n[a:second]\nrepo = b\nkeep-last = 1\nverify-every = off\n")
    shell("barge init --profile a")
    assert tasks("a", 1) == ["backup a 0", "sync a 1", "verify a 0"]
    shell("barge init --profile a:second")
    assert shell("faketime -f +6d barge run --profile a --dry-run").stdout.splitlines() == [
        "barge backup --profile a", "barge sync --profile a", "barge expire --profile a:second"]
    shutil.rmtree("tree")
    done = tasks("a", 1, prefix=["faketime", "-f", "+160h"])
    assert done[0] != "backup a 0" and done[1:] == ["sync a 0", "verify a 0"]
    assert "would not get --key-file" in failure("barge run --profile a --key-file k", 2)


def test_all_profiles_get_a_line_and_a_silent_one_hides_no_other(configure, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure("[good]\nrepo = a\nto = b\n[strict]\nrepo = a\nmax-verify-age = 1ms\n"
                  "[without]\njobs = 1\n[wrong]\nrepo = a\njobs = many\n"
                  "[down]\nrepo = s3://bucket/r\ntimeout = 1s\n"
                  f"s3-endpoint = http://127.0.0.1:{silent.getsockname()[1]}\n")
        shell("barge init -r a; barge init -r b; barge backup -r a; barge sync --profile good")
        lines = shell("barge status --all", 1).stdout.splitlines()
        assert [line.split()[:2] for line in lines[1:]] == [
            ["good", "1"], ["good:second", "1"], ["strict", "1"], ["wrong", "?"], ["down", "?"]]
        assert "line 12" in lines[4] and "s3://bucket" in lines[5]
        checked = shell("barge check --all", 2).stdout
        assert re.findall(r"^BARGE (\w+) - (\S+): ", checked, re.M) == [
            ("CRITICAL", "down"), ("UNKNOWN", "wrong"), ("WARNING", "strict"), ("OK", "good"),
            ("OK", "good:second")]
        metrics = shell("barge status --all --prometheus | tee metrics").stdout
    shell(f"{CACHE}/prometheus/usr/bin/promtool check metrics <metrics")
    assert 'barge_readable{profile="down",repo="s3://bucket/r"} 0' in metrics
    assert re.findall(r"^barge_backups\{.*", metrics, re.M) == [
        'barge_backups{repo="a"} 1', 'barge_backups{repo="b"} 1']


def test_profile_that_hangs_hides_no_other(configure):
    configure("timeout = 1s\n[good]\nrepo = a\n[hangs]\nrepo = b\nkey-file = fifo\n")
    shell("barge init -r a; barge backup -r a; barge init -r b; mkfifo -m 600 fifo")
    assert re.fullmatch("BARGE UNKNOWN - hangs: .* does not answer\nBARGE OK - good: .*\n",
                        shell("barge check --all", 3).stdout)


def test_off_stays_the_value_of_an_option_that_has_it(configure):
    configure("parity = off\n")
    shell("barge init -r a")
    assert "parity=none" in Path("a/barge-repository").read_text()


def test_report_judges_by_the_limits_of_check(configure):
    configure("[a]\nrepo = a\n[a:check]\nmax-backup-age = 1ms\n")
    shell("barge init -r a; barge backup -r a; barge report -r a -o usual.html; "
          "barge report --all -o strict.html")
    assert ["critical<" in Path(f"{name}.html").read_text().lower()
            for name in ("usual", "strict")] == [False, True]


def test_second_webhook_on_a_line_is_refused_and_not_shown(configure):
    configure("repo = a\nnotify = http://127.0.0.1:1/one ; http://127.0.0.1:1/secret\n")
    message = failure("barge backup", 2)
    assert "comment" in message and "secret" not in message


def test_a_profile_that_lacks_a_repository_or_names_the_wrong_one_is_not_ok(configure):
    configure("[a]\nrepo = a\n[a:second]\nkeep-last = 9\n[b]\nvia = db1\n"
              "[c]\nrepo = a\nto = a\n")
    shell("barge init -r a; barge backup -r a")
    assert {each["profile"]: each["state"] for each in result_of("check --all", 2)["profiles"]} == {
        "a": "OK", "a:second": "UNKNOWN", "b": "UNKNOWN", "c": "OK", "c:second": "CRITICAL"}
    assert "sync a 2" in tasks("a", 1)


def test_run_reports_a_task_that_is_killed(configure):
    configure("[a]\nrepo = a\nverify-every = off\ndrill-every = off\non-failure = cat >told\n"
              "key-command = kill -9 $PPID\n")
    shell("barge init -r a")
    assert tasks("a", 1) == ["backup a 137"]
    assert "barge backup --profile a" in json.loads(Path("told").read_text())["text"]


def test_all_never_checks_one_repository_in_the_name_of_the_others(configure):
    configure("")
    assert "no profile names a repository" in shell("barge check --all", 3).stdout
    configure("[a]\nrepo = a\n[b]\nrepo = b\n")
    shell("barge init -r a; barge backup -r a")
    for command in ("BARGE_REPO=a barge check --all", "barge check --all -r a",
                    "barge check --all --profile a", "BARGE_PROFILE=a barge check --all"):
        shell(command, 3)
    result = result_of("check --all", 3)
    assert [(each["profile"], each["state"]) for each in result["profiles"]] == [
        ("b", "UNKNOWN"), ("a", "OK")]
    assert [each["ok"] for each in json.loads(
        shell("barge status --all --json", 1).stdout)["profiles"]] == [True, False]


def test_second_repository_may_be_a_day_behind_by_default(primary, repository, receive):
    protect(primary, repository, receive)
    shell("barge init -r second; barge sync -r repo --to second")
    assert "caught up 20 h ago" in shell("faketime -f +20h barge check -r repo", 2).stdout
    shell("faketime -f +20h barge check -r second")
    shell("faketime -f +20h barge check -r second --max-wal-age 1h", 2)
    shell("faketime -f +27h barge check -r second", 2)
    shell("faketime -f +49h barge check -r second --max-wal-age off")
    shell("faketime -f +51h barge check -r second --max-wal-age off", 2)
