"""report, as a browser shows it."""

import os
import shlex
from pathlib import Path

import pytest

from archiving import switch
from driving import failure, largest, noise, result_of, shell, spoil, write_tree
from restoring import back_up, mark, promote_in_place, protect
from support import browser
from support.programs import wait_until

pytestmark = [pytest.mark.in_memory, pytest.mark.xdist_group("browser")]
MARKUP = "\"'><img src=x>&amp;{0}</td><!--"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def tab():
    with browser.running() as running:
        yield running


def show(tab, path="page.html"):
    """Also checks that the page needs nothing else, and fits a telephone."""
    assert tab.open(Path(path)) == []
    assert tab.each("script, img, iframe, a:not([href^='#'])") == []
    tab.each("details", "it.open = true")
    for width in (360, 800, 1280):
        tab.resize(width)
        assert not tab.evaluate(OVERFLOWS), width


def table(tab, title):
    """The rows of a folded table."""
    found, = (rows for summary, rows in tab.each(
        "details", "[it.firstChild.textContent, [...it.querySelectorAll('tbody tr')]"
                   ".map(row => [...row.cells].map(cell => cell.textContent))]")
              if summary.startswith(title))
    return found


def test_browser_notices_requests_and_errors(tab):
    Path("page.html").write_text("<img src=missing.png><script>console.error('wrong')</script>")
    seen = "\n".join(tab.open(Path("page.html")))
    assert seen.endswith("/missing.png") and "wrong" in seen


def test_cluster_with_names_like_markup(tab, primary, repository, receive):
    protect(primary, repository, receive)
    schema = '"' + MARKUP.replace('"', '""') + '"'
    primary.sql(f"CREATE SCHEMA {schema}; "
                f"CREATE TABLE {schema}.big AS SELECT generate_series(1, 50000)")
    shell(f"barge backup -r repo -h {shlex.quote('/' + MARKUP)}", 1)
    back_up(primary, repository, f"--label {shlex.quote(MARKUP)}")
    mark(primary, "after")
    switch(primary)
    wait_until(lambda: result_of("status -r repo")["windows"][0]["to"] > result_of(
        "list -r repo")["backups"][-1]["finished"], "the last commit is archived")
    shell("barge verify -r repo && barge drill -r repo")
    assert result_of("report -r repo -o page.html")["state"] == "OK"

    show(tab)
    assert tab.each(".title > *") == ["repo", "OK"]
    assert tab.each(".space .nested td:first-child") == [MARKUP, "public"]
    assert [row[-1] for row in table(tab, "Backups")] == [MARKUP, ""]
    (*_, reason), = table(tab, "Failed runs")
    assert MARKUP in reason
    (*_, details), = table(tab, "Drills")
    assert "recovered in" in details
    assert tab.each(".lanes > span") == ["Restorable", "Backups", "Verifications", "Drills"]
    assert [text.endswith(reason) for text in tab.each(".lane .failure")] == [True]
    assert tab.each(".lane .window", "it.getBoundingClientRect().width > 0") == [True]


def test_each_timeline_has_a_lane(tab, primary, repository, receive):
    protect(primary, repository, receive)
    mark(primary, "before")
    promote_in_place(primary)
    mark(primary, "after")
    switch(primary)
    wait_until(lambda: len(result_of("status -r repo")["windows"]) == 2, "both are archived")
    shell("barge report -r repo -o page.html")
    show(tab)
    assert tab.each(".lanes > span") == ["Restorable", "Timeline 1", "Timeline 2", "Backups"]
    assert [row[-1] for row in table(tab, "Restorable periods")] == ["Timeline 2", "Timeline 1"]


def test_charts_are_to_scale(tab, repository):
    shell("faketime -f -70d barge init -r files")
    for days, size in ((60, 1), (20, 2), (10, 3), (0, 4)):
        write_tree({"tree/file": noise(size * 2**16, seed=size)})
        shell(f"faketime -f -{days}d barge backup -r files --files tree")
    shell("barge report -r files -o - > page.html")
    show(tab)
    assert tab.each("figcaption")[0].startswith("256 KiB, up 192 KiB (300%) in ")
    assert tab.each(".scale span")[:2] == ["300 KiB", "150 KiB"]
    (points,) = tab.each(".curve", "[...it.points].map(point => [point.x, 100 - point.y])")
    assert [height * 3 for _, height in points] == pytest.approx([64, 128, 192, 256], abs=1)
    first, last = points[0][0], points[-1][0]
    assert [(x - first) / (last - first) * 60 for x, _ in points] == pytest.approx(
        [0, 40, 50, 60], abs=0.5)
    assert len(tab.each(".lane .backup")) == 3
    assert "also has 1 older backup" in tab.each("main")[0]


def test_fleet_with_every_kind_of_repository(tab, primary, scratch):
    write_tree({"tree/a/file": noise(1000)})
    shell("""set -e
        for name in empty files stale relaxed late copy; do barge init -r $name; done
        barge init -r sealed --encrypt --key-file full
        barge key write-only --key-file full -o weak
        barge backup -r files --files tree
        faketime -f -30h barge backup -r late --files tree; barge sync -r late --to copy
        for name in stale relaxed; do faketime -f -3d barge backup -r $name --files tree; done""")
    back_up(primary, "sealed", "--key-file weak")
    Path("barge.conf").write_text(f"""
[files]\nrepo = {scratch}/files
[empty]\nrepo = {scratch}/empty
[gone]\nrepo = {scratch}/{"long" * 50}
[sealed]\nrepo = {scratch}/sealed\nkey-file = {scratch}/weak
[keyless]\nrepo = {scratch}/sealed
[stale]\nrepo = {scratch}/stale
[relaxed]\nrepo = {scratch}/relaxed\nmax-backup-age = 7d
[late]\nrepo = {scratch}/late\nto = {scratch}/copy
""")
    result = result_of("report --all --config barge.conf -o page.html", 3)
    assert (result["state"], result["warning_count"]) == ("CRITICAL", 2)

    show(tab)
    rows = tab.each(".fleet tbody tr",
                    "[it.cells[0].firstChild.textContent, it.cells[1].textContent]")
    assert dict(rows) == {"empty": "Critical", "gone": "Critical", "keyless": "Critical",
                          "stale": "Critical", "late": "Critical", "late:second": "OK",
                          "files": "OK", "sealed": "OK", "relaxed": "OK"}
    checks = result_of("check --all --config barge.conf", 2)["profiles"]
    assert {each["profile"] for each in checks if each["state"] == "OK"} == {
        name for name, state in rows if state == "OK"}
    assert [state for _, state in rows] == ["Critical"] * 5 + ["OK"] * 4
    assert tab.each("#overview h2") == ["5 of 9 repositories need attention"]
    sections = dict(tab.each(".fleet a",
                             "[it.textContent, document.querySelector(it.hash).innerText]"))
    assert [name for name, text in sections.items() if not text.startswith(name)] == []
    assert "no backup that can be restored" in sections["empty"]
    assert "cannot be read" in sections["gone"] and "key" in sections["keyless"]
    assert "Plain files" in sections["files"] and "tree/a" in sections["files"]
    assert "write-only key" in sections["sealed"] and "OID 1" in sections["sealed"]
    assert "3 days old" in sections["stale"]


def test_unreachable_repository_gets_a_page_too(tab, ssh_server):
    options = "$SSH -r db1:repo --timeout 1s"
    result = shell(f"barge report {options} --remote-command /bin/false -o page.html", 3)
    assert "cannot be read" in result.stderr
    show(tab)
    assert tab.each(".badge") == ["Critical"] and "db1" in tab.each(".findings")[0]


def test_backup_whose_index_is_damaged_is_critical(tab, repository):
    write_tree({"tree/file": noise(1000)})
    shell("barge backup -r repo --files tree")
    spoil(largest("repo/index*/*/*"))
    assert result_of("report -r repo -o page.html")["state"] == "CRITICAL"
    show(tab)
    assert "The newest backup cannot be read" in tab.each(".findings")[0]
    shell("barge du -r repo", 4)


def test_bad_usage_writes_no_page(repository):
    shell("barge init -r sealed --encrypt --key-file key")
    assert "-o FILE" in failure("barge report -r repo", 2)
    assert "--repo" in failure("barge report -o page.html", 2)
    assert "key" in failure("barge report -r sealed -o page.html", 2)
    assert "a key file" in failure("barge report -r repo -o key", 2)
    assert not os.path.exists("page.html")
