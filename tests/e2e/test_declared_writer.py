"""Stores without conditional writes have one host that writes the journal."""

import subprocess
import time

import pytest

from archiving import switch
from driving import failure, listed, noise, result_of, shell, write_tree
from restoring import back_up, mark, protect, restored_marks
from sites import assert_round_trip
from support import http_proxy

pytestmark = pytest.mark.in_memory


def on_other_host(command):
    return f"XDG_STATE_HOME=$PWD/other unshare --uts sh -c 'hostname db2; {command}'"


@pytest.mark.root
@pytest.mark.parametrize("site", ["garage"], indirect=True)
def test_a_second_host_reads_and_adds_wal_until_it_takes_over(site, fleet, primary):
    repo = site.location
    made = result_of(f"init -r {repo}")
    assert not made["conditional_writes"]
    first = back_up(primary, repo)
    backup = f'barge backup -r {repo} -d "{primary.conninfo}"'
    for command in (backup, f"{backup} --dry-run", f"barge expire -r {repo} --keep-last 1",
                    f"barge pin -r {repo} latest"):
        message = failure(on_other_host(command), 2)
        assert made["writer"] in message and "--take-over" in message
    assert made["writer"] in shell(on_other_host(f"barge init -r {repo}")).stderr

    primary.sql("SELECT pg_create_physical_replication_slot('kept', true)")
    mark(primary, "pushed")
    segment = switch(primary)
    shell(on_other_host(f"barge wal push -r {repo} {primary.directory}/pg_wal/{segment} && "
                        f"barge verify -r {repo} && barge restore -r {repo} -D far"))
    assert fleet.at("far").recover().value("SELECT filler FROM ledger") == "pushed"

    shell(on_other_host(f"barge init -r {repo} --take-over && {backup}"))
    assert "root@db2" in failure(backup, 2)
    assert len(listed(repo)) == 2 and first in listed(repo)


@pytest.mark.parametrize("site", ["garage"], indirect=True)
def test_the_runs_of_the_writer_take_turns(site):
    repo = site.location
    write_tree({"tree/file": b"x"})
    shell(f"barge init -r {repo}" + f" && barge backup -r {repo} --files tree" * 8)
    site.network.delay_seconds = 0.01
    pins = [subprocess.Popen(["barge", "pin", "-r", repo, each]) for each in listed(repo)]
    assert [each.wait() for each in pins] == [0] * 8
    assert [each["pinned"] for each in result_of(f"list -r {repo}")["backups"]] == [True] * 8


@pytest.mark.parametrize("site", ["garage"], indirect=True)
def test_a_machine_with_the_writers_name_but_not_its_lock_is_refused_and_still_receives(
        site, fleet, primary, receive):
    repo = site.location
    shell(f"barge init -r {repo}")
    receiver = protect(primary, repo, receive)
    shell("rm state/barge/writer-*")
    assert "cannot open" in failure(f"barge backup -r {repo} -d '{primary.conninfo}'", 2)
    mark(primary, "received")
    receiver.stop()
    assert restored_marks(fleet, repo) == ["received"]


@pytest.mark.parametrize("site", ["s3"], indirect=True)
def test_a_repository_that_has_moved_to_a_store_that_refuses_conditions_needs_a_writer(site):
    """Imitates Backblaze B2."""
    repo = site.location
    write_tree({"tree/file": noise(1000)})
    assert result_of(f"init -r {repo}")["conditional_writes"]
    site.network.gate = lambda request: (
        http_proxy.xml_error(501, "NotImplemented") if request.headers["If-None-Match"] else None)
    assert "no writer is declared" in failure(f"barge backup -r {repo} --files tree", 2)
    assert not result_of(f"init -r {repo}")["conditional_writes"]
    assert_round_trip(repo)
    assert "not a barge repository" in failure(f"barge init -r {repo}-typo --take-over", 2)


@pytest.mark.parametrize("site", ["s3"], indirect=True)
def test_a_store_that_tests_the_condition_too_early_gets_one_writer_for_good(site):
    def test_early(request):
        if request.method == "PUT" and request.headers["If-None-Match"]:
            if site.names(request.path.partition("/main/")[2]):
                return http_proxy.xml_error(412, "PreconditionFailed")
            time.sleep(0.3 * ("probe-" in request.path))
            return (200, [], b"") if "probe-" in request.path else None

    site.network.gate = test_early
    assert not result_of(f"init -r {site.location}")["conditional_writes"]
    site.network.gate = lambda request: None
    shell("rm state/barge/writer-*")
    assert "--take-over" in failure(f"barge backup -r {site.location} --files state", 2)
    assert "writer" in result_of("init -r local --one-writer")
