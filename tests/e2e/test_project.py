"""The layout of the source, the manual, and what is installed."""

import re
import subprocess

import pytest

from driving import shell
from support.programs import BUILD, ROOT

# Each includes only from those before it.
FOLDERS = ["base", "engine", "transport", "archive", "postgres", "repository", "mount",
           "walstream",           "backup", "cli"]
HEAVY_HEADERS = ("tbb/", "boost/asio", "CLI/", "nlohmann/json.hpp")


def includes(folder):
    for source in (ROOT / folder).rglob("*"):
        if source.suffix in (".h", ".cpp"):
            for name in re.findall(r'^#include ["<](.+)[">]', source.read_text(), re.M):
                yield source.relative_to(ROOT), name


def test_folders_include_only_those_before_them():
    forbidden = {folder: FOLDERS[index + 1:] for index, folder in enumerate(FOLDERS)}
    parts = [f"archive/{part}" for part in ("tree", "format", "copy")]
    forbidden |= {part: parts[index + 1:] for index, part in enumerate(parts)}
    for part in parts[:2]:
        forbidden[part].append("transport")
    forbidden["walstream/segments"] = ["walstream/receiver"]
    forbidden["backup/catalog"] = [f"backup/{part.name}" for part in (ROOT / "backup").iterdir()
                                   if part.name != "catalog"]
    found = [(source, name, banned) for folder, banned in forbidden.items()
             for source, name in includes(folder)]
    assert len(found) > 100
    assert [(source, name) for source, name, banned in found
            if name.startswith(tuple(f"{folder}/" for folder in banned))] == []


def test_heavy_headers_stay_out_of_ours():
    assert [(source, name) for folder in FOLDERS for source, name in includes(folder)
            if source.suffix == ".h" and name.startswith(HEAVY_HEADERS)] == []


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


def documented_flags(page):
    text = (ROOT / "man" / f"{page}.1.scd").read_text()
    options = "".join(re.findall(r"^# [A-Z ]*OPTIONS\n(.*?)(?=^# )", text, re.M | re.S))
    return flags_in("\n".join(line for line in options.splitlines() if line.startswith("*-")))


def commands(group=""):
    listing = subprocess.check_output([BUILD / "barge", *group.split(), "--help"], text=True)
    names = re.findall(r"^  ([a-z-]+) ", listing.partition("Commands:")[2].split("\n\n")[0], re.M)
    return [found for name in names for found in [group + name, *commands(f"{group}{name} ")]]


def page_of(command):
    return "barge-" + command.replace(" ", "-")


@pytest.mark.parametrize("command", commands())
def test_help_has_examples_and_the_options_of_the_man_page(command):
    options, examples = shell(f"barge {command} --help").stdout.split("Examples:")
    assert f"barge {command}" in examples
    offered = flags_in("\n".join(re.findall(r"^  (-\S+)", options, re.M)))
    assert offered == documented_flags(page_of(command)) | (
        documented_flags("barge") - {"--version"})


def test_installation_has_the_programs_and_clean_man_pages(scratch):
    shell(f"cmake --install {BUILD} --prefix {scratch}")
    assert shell("bin/fast-archiver -help").stdout.startswith("Usage: fast-archiver")
    assert sorted(path.stem for path in scratch.glob("share/man/man1/*")) == sorted(
        ["barge", "fast-archiver", *map(page_of, commands())])
    shell("mandoc -T lint -W error share/man/man1/* share/man/man5/barge.conf.5")


def test_demonstration_restores_every_acknowledged_row():
    assert "acknowledged rows are there" in shell(f"{ROOT}/dev run").stdout
