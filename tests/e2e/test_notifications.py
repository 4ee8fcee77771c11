"""--notify, --on-failure and --log."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest

from driving import failure, result_of, shell, write_tree
from support import http_proxy
from support.programs import wait_until

pytestmark = pytest.mark.in_memory
BACKUP = "barge backup -r repo --files tree"


@pytest.fixture(autouse=True)
def webhook(scratch, monkeypatch):
    """Its `posts` are the objects that it has received."""
    def answer(request):
        assert (request.method, request.path) == ("POST", "/hook/s3cret?key=s3cret")
        assert request.headers["content-type"] == "application/json"
        server.posts.append(json.loads(request.body))
        return 200, [], b"ok"

    monkeypatch.setenv("XDG_STATE_HOME", str(scratch / "state"))
    write_tree({"tree/file": b"content"})
    shell("barge init -r repo")
    with http_proxy.serving(answer) as server:
        server.posts = []
        server.url = f"{server.endpoint}/hook/s3cret?key=s3cret"
        monkeypatch.setenv("BARGE_NOTIFY", server.url)
        yield server


def test_failures_and_the_first_success_after_them_are_posted(webhook):
    shell(BACKUP)
    printed = result_of("backup -r repo --files missing", 1)
    shell(f"{BACKUP} missing", 1)
    shell(f"barge verify -r repo && {BACKUP} -n && {BACKUP} && {BACKUP}")
    assert [post["ok"] for post in webhook.posts] == [False, False, True]
    failed, _, recovered = webhook.posts
    assert {**failed, **printed, "seconds": 0} == {**failed, "seconds": 0}
    assert re.fullmatch(r"barge backup for `repo` on `.+` FAILED after .*missing.*", failed["text"])
    assert "succeeded again" in recovered["text"] and recovered["id"] in recovered["text"]
    assert not Path("state").exists()


def test_always_posts_every_success_to_each_url_but_no_refusal(webhook):
    shell(f"{BACKUP} --notify-always --notify '{webhook.url}' --notify='{webhook.url}'")
    shell(f"{BACKUP} --notify-always --exclude tree --on-failure 'touch called'", 2)
    shell(f"flock repo/.lock {BACKUP} --notify-always --on-failure 'touch called'", 5)
    shell("barge expire -r repo --keep-last 1 --notify-always --dry-run")
    assert [post["ok"] for post in webhook.posts] == [True, True] and not Path("called").exists()


@pytest.mark.parametrize("outage, code", [("mv repo away", 1), ("mv repo away; mkdir repo", 2)])
def test_the_success_after_a_repository_was_away_is_posted(webhook, outage, code):
    shell(f"{outage}; {BACKUP}", code)
    shell(f"rm -df repo; mv away repo; {BACKUP} && {BACKUP}")
    assert [post["ok"] for post in webhook.posts] == [False, True]


def test_an_empty_mount_point_is_a_failure_although_it_exits_with_2(webhook):
    shell(f"{BACKUP}; rm tree/file; {BACKUP}", 2)
    assert "is empty" in shell("barge check -r repo", 2).stdout
    shell("barge init -r cluster; barge backup -r cluster -D tree", 2)
    shell("mkdir second; barge sync -r repo --to second", 2)
    shell("barge init -r second; barge sync -r repo --to second --to-key-file missing", 2)
    assert [(post["command"], post["ok"]) for post in webhook.posts] == [
        ("backup", False), ("backup", False), ("sync", False), ("sync", False)]
    assert [run["ok"] for run in result_of("history -r repo --only sync")["runs"]] == [False] * 2


@pytest.mark.parametrize("way", ["", "--via db1 $SSH"])
def test_a_stranger_is_no_failure_and_a_revoked_right_is(webhook, primary, ssh_server, way):
    backup = f"barge backup {way} -h {primary.sockets}"
    shell(f"{BACKUP}; {backup} -r repo -U postgres", 2)
    assert webhook.posts == [] and "OK" in shell("barge check -r repo").stdout
    primary.sql("CREATE ROLE weak LOGIN REPLICATION")
    shell(f"barge init -r cluster; {backup} -r cluster -U weak", 2)
    assert [post["ok"] for post in webhook.posts] == [False]


def test_a_follower_reports_when_it_begins_and_ceases_to_fail(webhook):
    def wait_for(outcomes):
        wait_until(lambda: [post["ok"] for post in webhook.posts] == outcomes, "it has posted")

    shell(f"barge init -r second; {BACKUP}; mv second away; barge sync -r repo --to second", 1)
    shell("mv away second")
    with subprocess.Popen("exec barge sync -r repo --to second --follow -q", shell=True) as process:
        try:
            wait_for([False, True])
            shell(f"mv second away; {BACKUP}")
            wait_for([False, True, False])
            shell("mv away second")
            wait_for([False, True, False, True])
            shell("barge check -r second")
        finally:
            process.kill()
    assert "the last sync failed" in shell("barge check -r second", 1).stdout


def test_names_stay_data_in_the_text_and_in_the_command(webhook):
    write_tree({"barge.conf": b"[db]\nrepo = repo\non-failure = cat >given\n"})
    name = "<!channel> & `*@here*`\n$(touch injected)"
    shell(f"barge backup --config barge.conf --profile db --files '{name}'", 1)
    (post,) = webhook.posts
    assert json.loads(Path("given").read_text()) == post and post["profile"] == "db"
    assert "&lt;!channel&gt; &amp; '*@here*'\\n$(touch" in post["text"].split("`")[5]
    assert not Path("injected").exists()
    shell(f"rm given; {BACKUP} --on-failure 'cat >given'")
    assert not Path("given").exists()


@pytest.mark.parametrize("status, attempts", [(404, 1), (503, 3)])
def test_a_failing_hook_changes_no_result_and_shows_no_secret(webhook, status, attempts):
    webhook.gate = lambda request: (status, [], request.path.encode())
    url = webhook.url.replace("//", "//user:s3cret@")
    result = shell(f"{BACKUP} --notify-always --notify '{url}' --log missing/log --json")
    assert json.loads(result.stdout)["exit_code"] == 0 and len(webhook.requests) == attempts
    assert f"cannot notify '127.0.0.1:{webhook.port}'" in result.stderr
    assert "missing/log" in result.stderr and "s3cret" not in result.stderr + result.stdout
    shell("grep -r s3cret repo", 1)
    assert "exited with 7: sorry" in shell(
        f"BARGE_NOTIFY= {BACKUP} missing --on-failure 'echo sorry >&2; exit 7'", 1).stderr


def test_a_url_that_cannot_work_is_refused_without_being_shown():
    for url in ("127.0.0.1/s3cret", "file:///s3cret", "https:///s3cret", "http://[::1]/ s3cret"):
        message = failure(f"{BACKUP} --notify '{url}'", 2)
        assert "https://" in message and "s3cret" not in message


@pytest.mark.parametrize("joint", [" ", "="])
def test_the_url_is_hidden_from_ps_and_the_lock_is_free_while_a_hook_waits(webhook, joint):
    may_answer = threading.Event()
    webhook.gate = lambda request: may_answer.wait(60) and (200, [], b"")
    with subprocess.Popen(f"{BACKUP} --notify-always --notify{joint}{webhook.url}".split()) as run:
        wait_until(lambda: webhook.requests, "it has posted")
        arguments = Path(f"/proc/{run.pid}/cmdline").read_text()
        shell(BACKUP)
        may_answer.set()
    assert "--notify" in arguments and "s3cret" not in arguments and run.returncode == 0


@pytest.mark.long
def test_hooks_that_hang_are_given_up(webhook):
    webhook.fault = lambda method, path: "stall"
    assert "no answer within" in shell(f"{BACKUP} --notify-always").stderr
    assert len(webhook.requests) == 1
    assert "has not ended" in shell(
        f"BARGE_NOTIFY= {BACKUP} missing --on-failure 'flock held sleep 1000; true'", 1).stderr
    shell("flock --wait 10 held true")


def test_https_is_verified(scratch):
    certificate = http_proxy.make_certificate(scratch / "tls")
    with http_proxy.running(0, certificate) as server:
        server.gate = lambda request: (204, [], b"")
        command = f"{BACKUP} --notify-always --notify https://127.0.0.1:{server.port}/"
        assert "cannot be trusted" in shell(command).stderr and not server.requests
        assert shell(f"SSL_CERT_FILE={certificate} {command}").stderr == "" and server.requests


def test_the_log_has_one_line_for_each_run():
    shell(f"{BACKUP} --log log; {BACKUP} $'a\\nb' --log log", 1)
    shell(f"flock repo/.lock {BACKUP} --log log", 5)
    assert re.fullmatch(r"\d{4}-\S+ \S+ barge backup for repo on \S+ succeeded .*7 B read.*\n"
                        r".* FAILED after .*a\\nb.*\n.* was refused .*locked.*\n",
                        Path("log").read_text())
    result = shell("barge verify -r repo --quiet --log -")
    assert re.fullmatch(r".* barge verify for repo .* succeeded .*\n", result.stderr)
