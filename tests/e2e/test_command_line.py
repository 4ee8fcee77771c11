import json
import os
import re
import time
from pathlib import Path

import pytest

from driving import failure, noise, on_terminal, read_tree, shell, write_tree

ODD_NAME = os.fsdecode(b"tree/\x1b[2J\n\xff")


@pytest.fixture
def archive():
    write_tree({"tree/a": b"12345", ODD_NAME: b""})
    os.symlink("a", "tree/link")
    shell("barge create -o archive tree")


@pytest.mark.parametrize("arguments, cause", [
    ("", "no command"),
    ("frobnicate", "frobnicate"),
    ("create", "no PATH"),
    ("create ''", "is empty"),
    ("create --no-such-flag .", "--no-such-flag"),
    ("create --level 20 .", "--level: '20' is not a number from -7 to 19"),
    ("create --format zip .", "'zip' is not tar.zst, tar or fa1"),
    ("create --jobs 0 .", "--jobs"),
    ("create --max-rate fast .", "'fast' is not a size"),
    ("create -o a -o b .", "--output"),
    ("extract -C ''", "--directory: its value is empty"),
    ("create --output= precious .", "--output: its value is empty"),
    ("create --exclude= a b", "--exclude: its value is empty"),
    ("create . ++", "./++"),
    ("verify archive", "archive"),
    ("list --null --long", "--null"),
])
def test_bad_usage_exits_2_and_names_the_cause(arguments, cause):
    assert cause in failure(f"barge {arguments}", 2)
    assert os.listdir() == []


@pytest.mark.parametrize("arguments, message", [
    ("create -o archive missing", "cannot read 'missing': No such file"),
    ("create -C missing -o archive .", "cannot open 'missing': No such file"),
    ("create -o missing/archive .", "cannot write 'missing/archive': No such file"),
    ("create -o . .", "Is a directory"),
    ("extract -i missing -C out", "cannot open 'missing': No such file"),
    ("list -i .", "Is a directory"),
])
def test_missing_files_exit_1(arguments, message):
    assert message in failure(f"barge {arguments}", 1)
    assert os.listdir() == []


def test_version():
    assert re.fullmatch(r"barge \d+\.\d+\.\d+\n", shell("barge --version").stdout)


def test_names_that_look_like_syntax_are_names():
    names = ["[a,b]", "list", "-dash", "a b", "++", "x=y"]
    write_tree({name: b"" for name in [*names, "[c]"]})
    shell("barge create --exclude '[x,y]' -o '[o]' '[a,b]' list 'a b' x=y -- -dash ++")
    assert shell("barge list -i '[o]'").stdout.splitlines() == sorted(names)


def test_leading_slash_is_dropped(scratch):
    write_tree({"f": b""})
    assert shell(f"barge create {scratch}/f | barge list").stdout == f"{scratch}/f\n"[1:]


@pytest.mark.parametrize("root", ["top", ".", "./top"])
@pytest.mark.parametrize("pattern", [
    "*.log", "cache", "top/cache", "./top/cache", "sub/cache", "cache/*", "c?che", "top/*/b.log",
    "[ab].*", "ache", "t*e", ".*"])
def test_exclude_leaves_out_what_tar_does(root, pattern):
    write_tree({f"in/top/{name}": b"" for name in (
        "a.log", "keep", ".hidden", "cache/x", "sub/b.log", "sub/cache/y", "sub/caches")})
    arguments = f"-C in --exclude '{pattern}' {root}"
    listings = [shell(f"{writer} {arguments} | tar t").stdout.splitlines()
                for writer in ("tar c", "barge create --format tar")]
    theirs, ours = (sorted(os.path.normpath(name) for name in names) for names in listings)
    assert ours == theirs


def test_archive_inside_the_tree_is_not_archived():
    write_tree({"f": b""})
    shell("barge create . > archive && barge create -o archive .")
    assert shell("barge list -i archive").stdout == "./\nf\n"


def test_output_file_costs_no_other_file_its_place():
    write_tree({"tree/old": b"old", "alone": b"precious"})
    os.link("tree/old", "latest")
    assert shell("barge create -o latest tree; barge list -i latest").stdout == "tree/\ntree/old\n"
    assert "would be replaced" in failure("barge create -o alone alone", 2)


def test_other_names_of_standard_output_are_standard_output(archive):
    shell("barge create --json -o /dev/fd/1 tree | cmp - archive")
    shell("echo kept > log; barge create -o /dev/stdout tree >> log")
    assert Path("log").read_bytes() == b"kept\n" + Path("archive").read_bytes()


def test_output_file_is_private(archive):
    assert os.stat("archive").st_mode & 0o777 == 0o600


def test_higher_level_gives_a_smaller_archive():
    shell("seq 300000 > f; barge create -o fast --level -3 f; barge create -o small --level 15 f")
    assert os.path.getsize("small") < os.path.getsize("fast") / 2
    shell("barge extract -i fast -C copy && cmp f copy/f")


def test_ignore_perms_leaves_modes_to_the_umask():
    write_tree({"d/f": b""})
    shell("chmod 4700 d/f; chmod 500 d; barge create -o archive d")
    shell("umask 027; barge extract -i archive --ignore-perms -C copy")
    assert shell("stat -c %a copy/d copy/d/f").stdout.split() == ["750", "640"]


def test_extract_refuses_to_replace_a_file(archive):
    write_tree({"copy/tree/a": b"precious"})
    assert "--overwrite" in failure("barge extract -i archive -C copy", 1)
    assert Path("copy/tree/a").read_bytes() == b"precious"
    shell("barge extract -i archive -C copy --overwrite")
    assert Path("copy/tree/a").read_bytes() == b"12345"


def test_extract_takes_paths(archive):
    shell("barge extract -C copy /tree/a < archive")
    assert read_tree("copy") == {"tree/a": b"12345"}
    assert "does not hold 'tree/b'" in failure("barge extract -i archive -C copy tree/b", 1)


def test_max_rate_holds_work_back():
    write_tree({"f": noise(2 << 20)})
    start = time.monotonic()
    shell("barge create --max-rate 4MiB -o archive f")
    assert time.monotonic() - start >= 0.4


def test_list_escapes_names_unless_they_are_null_terminated(archive):
    shown = on_terminal("barge list -i archive")
    assert shown == "tree/\ntree/\\033[2J\\n\\377\ntree/a\ntree/link\n"
    assert shell("barge list --null -i archive").stdout.split("\0")[1] == ODD_NAME


def test_long_list_has_the_columns_of_tar(archive):
    ours, theirs = ([line.split() for line in shell(command).stdout.splitlines()]
                    for command in ("barge list --long -i archive", "tar tvf archive"))
    assert ours == theirs


def test_list_ends_quietly_when_its_reader_does():
    write_tree({f"tree/{number:0200}": b"" for number in range(2000)})
    result = shell("barge create -o archive tree; set +o pipefail; barge list -i archive | head -1")
    assert (result.stdout, result.stderr) == ("tree/\n", "")


def test_json_list_is_valid_for_any_name(archive):
    entries = json.loads(shell("barge list --json -i archive").stdout)["entries"]
    assert [(entry["type"], entry["size"]) for entry in entries] == [
        ("directory", 0), ("file", 0), ("file", 5), ("symlink", 0)]
    assert entries[1]["path"] == "tree/\x1b[2J\n\ufffd"
    assert bytes.fromhex(entries[1]["path_hex"]) == os.fsencode(ODD_NAME)
    assert entries[3]["target"] == "a"


@pytest.mark.parametrize("command", ["create -o other tree", "extract -i archive -C copy",
                                     "verify -i archive", "list -i archive"])
def test_json_counts_the_work(archive, command):
    result = json.loads(shell(f"barge --json {command}").stdout)
    assert result.items() >= {
        "command": command.split()[0], "ok": True, "exit_code": 0, "entry_count": 4, "files": 2,
        "bytes": 5, "archive_bytes": os.path.getsize("archive"), "warnings": []}.items()


def test_json_stays_out_of_an_archive_on_standard_output(archive):
    assert json.loads(shell("barge create --json tree | cmp - archive").stderr)["files"] == 2


def test_json_tells_of_a_failure(archive):
    shell("head -c -1 archive > cut; barge extract -i archive -C copy")
    for command, exit_code in (("list -i cut", 4), ("extract -i archive -C copy", 1),
                               ("create --level x tree", 2), ("list --nonsense", 2)):
        result = json.loads(shell(f"barge {command} --json", exit_code).stdout)
        assert (result["ok"], result["exit_code"]) == (False, exit_code)
        assert result["error"]["message"]


def test_archives_stay_off_a_terminal(archive):
    assert "will not write an archive to a terminal" in on_terminal("barge create tree", 2)
    assert "will not read an archive from a terminal" in on_terminal("barge extract", 2)


def test_terminal_gets_a_bar_with_the_rate_and_a_summary():
    write_tree({"f": noise(4 << 20)})
    shown = on_terminal("barge create --max-rate 4MiB -o archive f")
    assert re.search(r"\rarchiving \[.*\] 1 file, .* MiB/s", shown)
    assert re.search(r"archived 1 file, 4.0 MiB, in .* MiB/s\); 4.0 MiB of archive\n$", shown)
    shown = on_terminal("barge verify --max-rate 4M -i archive")
    assert re.search(r"verifying \[=+ *\] +\d+%", shown)
    assert on_terminal("barge verify -q --max-rate 8M -i archive") == ""


def test_messages_escape_names_and_honour_no_color(archive):
    command = "barge extract -i archive"
    assert "\033[1;31m" in on_terminal(command, 1)
    plain = on_terminal(command, 1, NO_COLOR="1")
    assert "\033" not in plain and r"'tree/\033[2J\n\377'" in plain


def test_verbose_names_each_entry_on_standard_error(archive):
    lines = shell("barge verify -v -i archive").stderr.splitlines()
    assert lines[2:4] == ["tree/a", "tree/link"] and lines[4].startswith("verified 2 files")
