"""Where a restore writes, and what the copy leaves alone."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from archiving import fill
from driving import failure, shell, spoil
from restoring import add_tablespace, back_up, mark, marks, protect, restore, restored_marks
from support import disks, postgres
from support.instances import Clients
from support.programs import hand_to, wait_until
from support.receivers import make_repository, wait_for_flush

pytestmark = pytest.mark.in_memory


def listing(*paths):
    return shell(f"find {' '.join(paths)} -type f -printf '%p %s %T@\\n' | sort").stdout


def test_copy_cannot_poison_its_sources_archive(fleet, primary, repository, receive):
    """Case 12."""
    primary.stop()
    primary.configure(archive_mode="on", archive_cleanup_command=f"touch {primary.sockets}/cleaned",
                      archive_command=f"{shutil.which('barge')} wal push --repo {repository} %p",
                      external_pid_file=primary.sockets / "pid", recovery_target_name="stale")
    protect(primary.start(), repository, receive)
    mark(primary, "common")
    result = shell(f"barge restore --repo {repository} -D copy")
    assert "--keep-settings" in result.stderr
    assert f"-D {fleet.directory}/copy start" in result.stderr
    copy = fleet.at("copy").recover()
    mark(copy, "drill")
    assert copy.value("SHOW max_logical_replication_workers") == "0"
    assert "--adopt" in failure(f"barge backup --repo {repository} -d '{copy.conninfo}'", 2)
    assert "--adopt" in receive(copy.conninfo, repository, "--spool", "other").refusal()
    copy.stop()
    assert (primary.sockets / "pid").exists() and not (primary.sockets / "cleaned").exists()
    assert not (repository / "wal" / "history").exists()

    mark(primary, "real")
    back_up(primary, repository)
    assert restored_marks(fleet, repository) == ["common", "real"]


def test_copy_from_an_archive_gets_only_into_a_repository_of_its_own(fleet, primary, repository,
                                                                     receive):
    back_up(primary, repository)
    shell("barge export -r repo | barge restore -i - -D copy")
    copy = fleet.at("copy").recover()
    assert "--adopt" in failure(f"barge backup -r repo -d '{copy.conninfo}'", 2)
    for name in ("backed-up-first", "received-first"):
        own = make_repository(fleet.directory / name)
        if name == "backed-up-first":
            back_up(copy, own)
        receive(copy.conninfo, own).ready().stop()
        back_up(copy, own)
    shell(f"barge init -r second && barge sync -r {own} --to second")
    back_up(copy, "second")


def test_archive_of_a_stopped_cluster_cannot_pause(primary):
    primary.stop()
    shell("barge backup -D primary -o archive")
    assert "cannot pause" in failure("barge restore -i archive -D copy --action pause", 2)
    assert not Path("copy").exists()


def test_unknown_libraries_are_taken_out_and_settings_stay_data(primary, repository, scratch):
    libraries = 'pglogical,"$libdir/auto_explain.so" , pg_cron, /opt/pg_stat_statements'
    back_up(primary.configure(shared_preload_libraries=libraries), repository)
    said = shell(f"barge restore --repo {repository} -D copy --set \"work_mem = '7MB'\" "
                 "--set \"cluster_name=it's \\\\ #1\"").stderr
    assert "'pglogical', 'pg_cron', '/opt/pg_stat_statements'" in said
    assert [postgres.tool("postgres", "-D", scratch / "copy", "-C", name).strip()
            for name in ("shared_preload_libraries", "work_mem", "cluster_name")] == [
        "$libdir/auto_explain.so", "7168", "it's \\ #1"]
    for bad in ("'a b=1'", "port", "$'port=1\\nfsync=off'"):
        failure(f"barge restore --repo {repository} -D refused --set {bad}", 2)
    assert not Path("refused").exists()


def test_tablespaces_are_mapped_and_the_sources_left_alone(fleet, primary, repository, receive,
                                                           scratch):
    """Case 15."""
    shell("mkdir real; ln -s real hop; ln -s hop way=in")
    add_tablespace(primary, "early", scratch / "way=in")
    protect(primary, repository, receive)
    primary.sql("UPDATE in_early SET n = -n")
    back_up(primary, repository)
    add_tablespace(primary, "late", scratch / "created-later")
    expected = primary.fingerprint()
    primary.sql("CHECKPOINT")
    before = listing("real", "created-later")

    command = f"barge restore --repo {repository} -D copy"
    early, late = f"--tablespace-map {scratch}/way=in=early", "--tablespace-map created-later=late"
    for options, complaint in [
            ("", "backed up uses it"), ("--delta", "backed up uses it"), (early, "created-later"),
            (f"{early} {late}-and-much-too-long", "at most"),
            (f"{early} {late} --standby", "the restore copies"),
            (f"{early} {late} --tablespace-map /x=y", "matches no tablespace")]:
        assert complaint in failure(f"{command} {options}", 2)
    assert not Path("copy").exists() and not Path("early").exists()

    for options in (f"{early} {late}", "--delta"):
        copy = restore(fleet, repository, options, "copy").recover()
        assert copy.fingerprint() == expected
        copy.sql("DELETE FROM in_early; DELETE FROM in_late; CHECKPOINT")
        copy.stop()
        assert list(scratch.glob("early/PG_*/*/*")) and list(scratch.glob("late/PG_*/*/*"))

    # Its links lead to the source's tablespaces.
    shell("cp -a primary twin; rm twin/postmaster.pid")
    failure(f"barge restore --repo {repository} -D twin --delta", 2)
    restore(fleet, repository, f"--delta {early}2 {late}2", "twin")
    assert listing("real", "created-later") == before


def test_debian_layout_starts_on_its_own_directory(fleet, primary, repository, scratch):
    """Case 16."""
    primary.stop()
    shell(f"""mkdir -p etc/conf.d; mv primary/{{postgresql,pg_hba,pg_ident}}.conf etc
              echo "work_mem = 5MB" > etc/conf.d/a.conf
              cat >> etc/postgresql.conf <<END
data_directory = '{primary.directory}'
hba_file = '{scratch}/etc/pg_hba.conf'
ident_file = '{scratch}/etc/pg_ident.conf'
include_dir = 'conf.d'
END""")
    back_up(primary.start("-c", f"config_file={scratch}/etc/postgresql.conf"), repository)
    shell("mv etc gone")
    copy = restore(fleet, repository).recover()
    assert [copy.value(f"SHOW {name}") for name in ("data_directory", "work_mem")] == [
        str(copy.directory), "5MB"]


def test_delta_keeps_configuration_and_sets_wal_aside(fleet, primary, repository, receive):
    receiver = protect(primary, repository, receive)
    mark(primary, "a")
    fill(primary, 1)
    primary.configure(synchronous_standby_names="")
    receiver.stop()
    mark(primary, "unarchived")
    primary.sql("CREATE TABLE extra AS SELECT 1")
    extra = primary.directory / primary.value("SELECT pg_relation_filepath('extra')")
    segment = primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")
    command = f"barge restore --repo {repository} -D primary"
    assert "is running" in failure(f"{command} --delta", 2)
    primary.stop()
    assert "--delta" in failure(command, 2)
    shell("""mkdir 'primary/c[o]nf'; echo "work_mem = 6MB" > 'primary/c[o]nf/a.conf'
             echo "include_dir = 'c[o]nf'" >> primary/postgresql.conf
             mv primary/pg_wal wal; ln -s ../wal primary/pg_wal
             mkdir -p wal/{summaries,other}; touch wal/{summaries,other}/kept
             touch wal/$(printf %024d 1).gz; mkdir wal/barge-read-ahead
             touch wal/summaries/$(printf %040d 1).summary
             printf x | dd of=primary/global/1262 bs=1 seek=5000 conv=notrunc""")
    unchanged = (primary.directory / "base/1/1259").stat().st_ino

    assert "set aside" in shell(f"{command} --delta").stderr
    assert not extra.exists() and (primary.directory / "base/1/1259").stat().st_ino == unchanged
    assert shell("ls wal/summaries/* wal/other/*").stdout == "wal/other/kept\nwal/summaries/kept\n"
    shell("test -e wal/*.gz -a ! -e wal/barge-read-ahead")
    assert segment in [path.name for path in Path("wal").glob("barge-set-aside-*/*")]
    assert (marks(primary.recover()), primary.value("SHOW work_mem")) == (["a"], "6MB")
    primary.amcheck()
    primary.sql("ALTER SYSTEM SET work_mem = '6MB'")
    primary.stop()
    shell(f"{command} --delta --keep-settings")
    assert primary.recover().value("SHOW max_logical_replication_workers") != "0"


def test_other_directories_are_refused_untouched(fleet, primary, repository):
    back_up(primary, repository)
    fleet.create("other")
    shell("mkdir home; touch home/thesis file")
    before = listing("other", "home", "repo")
    for directory, complaint in [("other", "another cluster"), ("home", "does not hold"),
                                 (".", "repository"), ("repo/new", "repository")]:
        for options in ("", "--delta"):
            assert complaint in failure(f"barge restore -r repo -D {directory} {options}", 2)
    assert "Not a directory" in failure(f"barge restore -r {repository} -D file", 1)
    assert listing("other", "home", "repo") == before


@pytest.mark.root
def test_too_little_space_is_refused(primary, repository, small_disk):
    fill(primary, 20)
    back_up(primary, repository)
    assert "MiB free" in failure(f"barge restore -r {repository} -D {small_disk.path}/copy", 1)
    assert not (small_disk.path / "copy").exists()


def test_half_restored_directory_cannot_start_and_is_resumed(fleet, primary, repository):
    mark(primary, "a")
    back_up(primary, repository)
    command = ["barge", "restore", "--repo", repository, "-D", "copy"]
    for options in ([], ["--delta"]):
        with subprocess.Popen([*command, *options, "--max-rate", "1MiB"]) as slow:
            wait_until(lambda: Path("copy/base/1").exists()
                       and not Path("copy/global/pg_control").exists(), "it is under way")
            assert "another restore" in failure("barge restore -qr repo -D copy --delta", 5)
            slow.kill()
        hand_to(postgres.USER, fleet.directory / "copy")
        assert fleet.at("copy").launch().wait(60) != 0
        assert "has not finished" in failure(f"barge restore -r {repository} -D copy", 2)
        copy = restore(fleet, repository, "--delta", "copy").recover()
        assert marks(copy) == ["a"]
        copy.stop()


def test_configuration_that_a_first_try_left_half_written_is_not_kept(primary, repository):
    back_up(primary, repository)
    with subprocess.Popen("barge restore -r repo -D copy --max-rate 1MiB".split()) as slow:
        wait_until(Path("copy/base/1").exists, "it is under way")
        slow.kill()
    Path("copy/pg_hba.conf").write_text("local all")
    shell("barge restore -r repo -D copy --delta && cmp {primary,copy}/pg_hba.conf")

    # As after a kill at the very end.
    Path("copy/barge_restore_unfinished").write_text("1\nbegan empty\n")
    Path("copy/pg_hba.conf").write_text("# mine\n")
    shell("barge restore -r repo -D copy --delta")
    assert Path("copy/pg_hba.conf").read_text() == "# mine\n"


@pytest.mark.root
def test_finished_restore_survives_a_power_cut(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    fill(primary, 2)
    with disks.loop_disk(fleet.directory / "disk", "200M") as disk:
        shell(f"barge restore --repo {repository} -D disk/copy")
        disk.cut_power()
        disk.remount()
        shell("cp -a disk/copy copy")
    assert fleet.at("copy").recover().fingerprint() == primary.fingerprint()


def test_damaged_pack_fails_the_restore(primary, repository):
    back_up(primary, repository)
    pack = max((path for path in repository.rglob("*") if path.is_file()),
               key=lambda path: path.stat().st_size)
    spoil(pack)
    failure(f"barge restore -q --repo {repository} -D copy", 4)
    assert not Path("copy/global/pg_control").exists()
    pack.unlink()
    assert "damaged" in shell(f"barge restore --repo {repository} -D refused", 4).stderr
    assert not Path("refused").exists()


def test_standby_replays_the_archive_and_then_streams(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    fill(primary, 3)
    primary.sql("CHECKPOINT")
    primary.sql("SELECT pg_create_physical_replication_slot('follower')")
    standby = restore(fleet, repository,
                      f"--standby --primary '{primary.conninfo}' --slot follower")
    standby.start().wait_until("bool_or(status = 'streaming') FROM pg_stat_wal_receiver")
    mark(primary, "a")
    standby.wait_until("count(*) = 3001 FROM ledger")
    assert primary.value("SELECT active FROM pg_replication_slots WHERE slot_name = 'follower'")


def test_destination_and_repository_on_other_hosts(fleet, primary, repository, receive, channel):
    receive(primary.conninfo, repository).ready()
    back_up(primary, repository)
    mark(primary, "a")
    wait_for_flush(primary)
    for number, location in enumerate([repository, f"db1:{repository}"]):
        result = shell(f"barge restore $SSH --json -r {location} -D db2:$PWD/copy{number}")
        assert "start it on db2" in result.stderr and json.loads(result.stdout)["files"] > 900
        assert marks(fleet.at(f"copy{number}").recover()) == ["a"]
    assert "is running" in failure("barge restore $SSH -r repo -D db2:$PWD/copy0 --delta", 2)


def test_one_pipe_clones_a_live_cluster(fleet, primary, ssh_server, scratch):
    add_tablespace(primary, "space", scratch / "space")
    clients = Clients(primary)
    clients.wait_for(50)
    before = clients.acknowledged.copy()
    source = f"ssh -F {ssh_server.client_config} db1 barge backup -h {primary.sockets} -o -"
    shell(f"{source} -U postgres | tee all.tar.zst | "
          "barge restore -i - -D clone --tablespace-map space=moved")
    clients.stop()
    postgres.tool("pg_verifybackup", scratch / "clone")
    clone = fleet.at("clone").recover()
    assert not before & clients.missing_from(clone)
    assert clone.value("SELECT count(*) FROM in_space") == 1000
    clone.amcheck()

    failure("head -c -2000 all.tar.zst | barge restore -i - -D cut --tablespace-map space=cut2", 4)
    assert not Path("cut/global/pg_control").exists()
    assert "barge extract" in failure(
        "barge create sshd 2>/dev/null | barge restore -i - -D refused", 2)
