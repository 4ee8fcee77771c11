"""`barge open`, and `dump` through the same mount."""

import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from driving import failure, largest, listed, read_tree, result_of, shell, spoil
from restoring import add_tablespace, back_up, clock, mark
from support.instant import barge_mounts
from support.programs import run, wait_until

pytestmark = pytest.mark.root

MARKS = "SELECT string_agg(filler, ',' ORDER BY id) FROM ledger WHERE length(filler) < 20"
WIDE = "CREATE TABLE wide AS SELECT n, md5(n::text) AS hash FROM generate_series(1, 200000) n"


def ask(query, options="-r repo", expect=0):
    command = f"barge open {options} --scratch space -- psql -XAtq -c {shlex.quote(query)}"
    return shell(command, expect).stdout.strip()


def assert_nothing_is_left(scratch):
    assert barge_mounts(scratch) == [] and list(Path("space").iterdir()) == []
    assert str(scratch / "space") not in run("ps", "-ewwo", "args")


def start_open(*options):
    """Returns the process, and the command with which it says to connect."""
    process = subprocess.Popen(["env", "--default-signal=INT,HUP", "barge", "open", "--scratch",
                                "space", *options], text=True, stdout=subprocess.PIPE)
    return process, process.stdout.readline().strip() + " -XAtq"


@pytest.mark.parametrize("major, place", [(13, "ssh"), (15, "local"), (18, "s3")], indirect=True)
def test_open_recovers_to_the_target_from_any_store(fleet, major, place, scratch, receive):
    server = fleet.create("main").start()
    server.sql(f"CREATE TABLE ledger (id serial, filler text); {WIDE}")
    add_tablespace(server, "fast", scratch / "fast")
    receiver = receive(server.conninfo, place, "--spool=spool").ready()
    back_up(server, place)
    mark(server, "early")
    server.sql("UPDATE in_fast SET n = -n")
    time = clock(server)
    mark(server, "late")
    server.stop()
    receiver.stop()

    assert ask(MARKS, f"-r {place}") == "early,late"
    assert ask(f"{MARKS} UNION ALL SELECT sum(n)::text FROM in_fast",
               f"-r {place} --time '{time}'") == "early\n-500500"
    assert ask("WITH gone AS (DELETE FROM wide WHERE hash = md5(n::text) RETURNING 1) "
               "SELECT count(*) FROM gone", f"-r {place}") == "200000"
    assert ask("SELECT count(*) FROM wide", f"-r {place}") == "200000"
    assert_nothing_is_left(scratch)


def test_the_commands_status_and_output_are_its_own(primary, repository, scratch):
    back_up(primary, "repo")
    assert shell("barge open -r repo --scratch space -- sh -c 'echo $PGUSER; exit 42'",
                 42).stdout == "postgres\n"
    shell("barge open -r repo --scratch space -- no-such-program", 127)
    assert "barge_scratch" not in shell("PGHOSTADDR=127.0.0.1 barge open -r repo --scratch space "
                                        "-- $PGBIN/pg_dumpall --roles-only").stdout
    # As on a terminal, the interrupt goes to the whole process group.
    survivor = "trap 'echo caught' INT; kill -INT 0; psql -XAtc 'SELECT 1'"
    assert shell("env --default-signal=INT setsid barge open -r repo --scratch space -- "
                 f'sh -c "{survivor}"').stdout == "caught\n1\n"
    assert "cannot recover" in failure("barge open -r repo --scratch space --time 2001-01-01", 2)
    assert_nothing_is_left(scratch)


def test_several_run_at_once_hold_their_backup_and_leave_nothing(primary, repository, scratch):
    mark(primary, "first")
    first = back_up(primary, "repo")
    before = {name: content for name, content in read_tree("repo").items() if "packs" in name}
    opened = [start_open("-r", "repo") for _ in range(4)]
    for number, (_, psql) in enumerate(opened):
        shell(f"""{psql} -c "INSERT INTO ledger (filler) VALUES ('{number}')" """)
    back_up(primary, "repo", "--keep-last 1")
    assert first in listed() and before.items() <= read_tree("repo").items()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
    for number, (process, psql) in enumerate(opened):
        assert shell(f'{psql} -c "{MARKS}"').stdout == f"first,{number}\n"
        process.send_signal(signals[number])
        assert process.wait(60) == (-9 if number == 3 else 0)
    assert len(barge_mounts(scratch)) == 1
    wait_until(lambda: str(scratch / "space") not in run("ps", "-ewwo", "args"), "it has stopped")
    assert ask(MARKS) == "first"
    assert_nothing_is_left(scratch)


def test_the_port_has_the_sources_authentication(primary, repository):
    primary.sql("CREATE ROLE clerk LOGIN PASSWORD 'right'")
    (primary.directory / "pg_hba.conf").write_text(
        "local all all trust\nlocal replication all trust\nhost all clerk 127.0.0.1/32 md5\n")
    back_up(primary, "repo")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    psql = f"psql -XAtw -h 127.0.0.1 -p {port} -c 'SELECT user' postgres"
    script = (f"PGPASSWORD=right {psql} -U clerk && ! PGPASSWORD=wrong {psql} -U clerk && "
              f"! {psql} -U postgres")
    assert shell(f'barge open -r repo --port {port} -- bash -c "{script}"').stdout == "clerk\n"
    assert ask("SHOW listen_addresses", expect=0) == ""
    assert shell("BARGE_PORT=6000 barge open -r repo -- psql -XAtc 'SHOW listen_addresses'"
                 ).stdout == "\n"


def test_a_cluster_whose_superuser_cannot_log_in_opens(primary, repository):
    with primary.session() as cursor:
        cursor.execute("ALTER ROLE postgres NOLOGIN")
    primary.stop()
    shell("barge backup -r repo -D primary")
    assert ask("SELECT user") == "barge_scratch"


def test_a_page_that_cannot_be_had_is_an_error(primary, repository):
    primary.sql(WIDE)
    back_up(primary, "repo")
    pack = largest("repo/packs/*/*")
    spoil(pack, pack.stat().st_size * 3 // 4)
    shell("cp -a repo twin; barge check -r repo")
    result = shell("barge open -r repo -- psql -XAtc 'SELECT count(*) FROM wide'", 1)
    assert "Input/output error" in result.stderr and pack.name in result.stderr
    assert pack.name in shell("barge dump -r twin --database postgres -o dump", 4).stderr
    assert all("damaged" in shell(f"barge check -r {name}", 2).stdout for name in ("repo", "twin"))


def test_reads_wait_while_the_store_is_away(primary, bucket, s3_proxy):
    primary.sql(WIDE)
    shell(f"barge init -r s3://{bucket}/r")
    back_up(primary, f"s3://{bucket}/r")
    process, psql = start_open("-r", f"s3://{bucket}/r")
    [data] = Path("space").glob("*/copy/data")
    template = primary.value("SELECT oid FROM pg_database WHERE datname = 'template0'")
    unread = [path for path in (data / f"base/{template}").iterdir() if path.stat().st_size > 0]
    s3_proxy.fault = lambda *_: "503"
    s3_proxy.requests.clear()
    readers = [subprocess.Popen(["cat", path], stdout=subprocess.DEVNULL) for path in unread[:80]]
    wait_until(lambda: len(s3_proxy.requests) > 5, "reads are being refused")
    assert shell(f"timeout 60 cat {data}/PG_VERSION").stdout.strip().isdigit()
    refused = []
    s3_proxy.fault = lambda *_: refused.append(1) or "503" if len(refused) < 6 else None
    assert shell(f"{psql} -c 'SELECT count(*) FROM wide'").stdout == "200000\n"
    assert len(refused) >= 6 and [reader.wait(120) for reader in readers] == [0] * 80
    process.terminate()
    assert process.wait(60) == 0


def test_dump_takes_several_names_and_fetches_little(primary, repository):
    primary.sql(WIDE + "; INSERT INTO wide SELECT n, md5(hash) FROM wide")
    for name in "abc":
        primary.sql(f"CREATE SCHEMA {name}; CREATE TABLE {name}.x (); CREATE TABLE {name}.y ()")
    back_up(primary, "repo")
    for options, tables in {"--schema a --schema b": "a x,a y,b x,b y",
                            "--table a.x --table c.y": "a x,c y",
                            "--schema a --schema c --table x": "a x,c x"}.items():
        shell(f"strace -f -y -e pread64 -o reads barge dump -r repo --database postgres {options} "
              "-o dump")
        listing = shell("$PGBIN/pg_restore --list dump").stdout.splitlines()
        assert ",".join(" ".join(line.split()[5:7]) for line in listing
                        if "TABLE DATA" in line) == tables
    fetched = sum(int(line.split()[-1]) for line in Path("reads").read_text().splitlines()
                  if "/packs/" in line and line.split()[-1].isdigit())
    assert 0 < fetched < result_of("list -r repo")["backups"][0]["bytes_stored"] / 3
    assert "no table 'z'" in failure(
        "barge dump -r repo --database postgres --table a.x --table z -o dump", 2)


def test_without_fuse_the_backup_is_restored_first(primary, repository, scratch):
    primary.sql("CREATE DATABASE other")
    mark(primary, "kept")
    back_up(primary, "repo")
    without = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
    result = shell(f'barge open -r repo --scratch space -- psql -XAtc "{MARKS}"', prefix=without)
    assert result.stdout == "kept\n" and "restored first" in result.stderr
    assert "restored first" in shell("barge dump -r repo --database other -o dump --scratch space",
                                     prefix=without).stderr
    assert "CAP_SYS_ADMIN" in shell("barge restore -r repo -D copy --instant", 2,
                                    prefix=without).stderr
    assert not Path("copy").exists()
    assert_nothing_is_left(scratch)


def test_a_user_without_a_passwd_entry_and_with_a_long_scratch_path(primary, repository):
    mark(primary, "kept")
    back_up(primary, "repo")
    space = Path("x" * 120)
    space.mkdir()
    shell(f"chown -R 54321 repo {space}")
    stranger = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
    shell(f"barge drill -r repo --scratch {space} --sql 'TABLE ledger'", prefix=stranger)
    assert os.listdir(space) == []
