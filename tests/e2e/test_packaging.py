"""What is installed, and how it is scheduled."""

import contextlib
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from capturing import owned_directory
from driving import listed, shell
from restoring import back_up, mark, marks
from support.programs import BUILD, ROOT, wait_until

pytestmark = pytest.mark.in_memory
PACKAGING = ROOT / "packaging"


def assert_backs_up_and_restores(barge, fleet, primary):
    mark(primary, "kept")
    shell(f"env -i {barge} init -r repo && env -i {barge} backup -r repo -d '{primary.conninfo}' "
          f"&& env -i {barge} restore -r repo -D copy")
    assert marks(fleet.at("copy").recover()) == ["kept"]


def test_package_is_clean_and_works_outside_the_checkout(fleet, primary):
    package = shell(f"{ROOT}/dev package deb").stdout.strip()
    assert shell(f"lintian --fail-on error,warning {package}").stdout == ""
    assert shell(f"dpkg-deb -f {package} Version").stdout == shell("barge --version").stdout[6:]
    assert "libpq5" in shell(f"dpkg-deb -f {package} Depends").stdout
    shell("mkdir -p root/var/lib/dpkg/{info,updates} && touch root/var/lib/dpkg/status && "
          "PATH=$PATH:/usr/sbin:/sbin dpkg --root=root --log=/dev/null --force-depends "
          f"--force-not-root --force-script-chrootless --install {package}")
    for path in ("lib/systemd/system/barge-wal@.service", "usr/share/man/man5/barge.conf.5.gz",
                 "usr/share/zsh/vendor-completions/_barge"):
        assert Path("root", path).is_file()
    assert_backs_up_and_restores("root/usr/bin/barge", fleet, primary)


def test_cmake_installs_a_working_program_and_valid_units(scratch, fleet, primary):
    shell(f"cmake --install {BUILD} --prefix {scratch}/local")
    assert_backs_up_and_restores("local/bin/barge", fleet, primary)
    units = sorted(scratch.glob("local/lib/systemd/system/*"))
    assert len(units) == 9
    shell(f"sed -i 's|^ExecStart=|&{scratch}/local/bin/|' local/lib/systemd/system/*")
    result = shell("systemd-analyze verify --man=no " + " ".join(map(str, units)))
    assert "barge" not in result.stderr


def test_receiver_tells_systemd_that_it_is_ready_and_alive(primary, repository, receive):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("notify")
        manager.settimeout(60)
        receive(primary.conninfo, repository, "--status-interval", "100ms", prefix=[
            f"NOTIFY_SOCKET={os.getcwd()}/notify", "WATCHDOG_USEC=1000000"])
        assert manager.recv(100) == b"READY=1"
        assert primary.value("SELECT active FROM pg_replication_slots")
        assert [manager.recv(100) for _ in range(3)] == [b"WATCHDOG=1"] * 3


@pytest.mark.root
def test_one_cron_line_backs_up_and_expires_and_mails_only_trouble(scratch, primary, repository):
    before = [back_up(primary, repository) for _ in range(2)]
    line = next(line for line in (PACKAGING / "examples" / "barge.cron").read_text().splitlines()
                if "barge backup" in line)
    command = line.partition("postgres  barge")[2].replace("/srv/backups/main", str(repository))
    command = f"{shutil.which('barge')} {command} -h {primary.sockets}"
    out = owned_directory(scratch / "out")
    for directory in ("cron.d", "sbin"):
        (scratch / directory).mkdir()
    (scratch / "cron.d" / "barge").write_text(
        f"@reboot postgres {command}; echo $? >{out}/status\n"
        f"@reboot postgres {command.replace('/repo', '/unmounted')}\n")
    sendmail = scratch / "sbin" / "sendmail"
    sendmail.write_text(f"#!/bin/sh\ncat >{out}/$$ && mv {out}/$$ {out}/mail$$\n")
    sendmail.chmod(0o755)
    shutil.copy("/usr/sbin/cron", "sbin")
    # It sees only this crontab, and this mail program.
    with subprocess.Popen(["unshare", "--mount", "sh", "-ec", """
            mount -t tmpfs none /run; mount -t tmpfs none /var/spool/cron
            mount --bind /dev/null /etc/crontab; mount --bind cron.d /etc/cron.d
            mount --bind sbin /usr/sbin; exec env -i /usr/sbin/cron -f"""]) as cron:
        try:
            wait_until(lambda: (out / "status").exists() and list(out.glob("mail*")), "both ran")
            wait_until(lambda: not shell(f"ps --ppid {cron.pid} -o state= | grep -v Z || true")
                       .stdout, "their mail is sent")
        finally:
            cron.kill()
    assert (out / "status").read_text() == "0\n"
    (mail,) = out.glob("mail*")
    assert "barge: " in mail.read_text() and "/unmounted'" in mail.read_text()
    assert len(listed()) == 1 and listed()[0] not in before


def complete_in_bash(line):
    words = line.split(" ")
    return shell(f"source {PACKAGING}/completions/barge.bash; COMP_WORDS=({line}); "
                 f"COMP_CWORD={len(words) - 1}; _barge barge; echo ${{COMPREPLY[*]}}").stdout


def complete_in_fish(line):
    return shell(f"HOME=. fish --no-config -c 'source {PACKAGING}/completions/barge.fish; "
                 f"complete -C \"{line}\"'").stdout


def complete_in_zsh(line):
    """It completes only on a terminal."""
    directory = tempfile.mkdtemp(dir=".")
    shutil.copy(PACKAGING / "completions" / "barge.zsh", f"{directory}/_barge")
    controller, terminal = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", "zsh", "-fi"], stdin=terminal, stdout=terminal,
                          stderr=terminal, env={**os.environ, "TERM": "dumb"}) as zsh:
        os.close(terminal)
        os.write(controller, f"fpath=($PWD/{directory} $fpath); autoload compinit; compinit -u -D;"
                 f" bindkey -e\n{line}\t\x01echo >{directory}/line \nexit\n".encode())
        with contextlib.suppress(OSError):
            while select.select([controller], [], [], 60)[0] and os.read(controller, 4096):
                pass
        zsh.send_signal(signal.SIGKILL)
    os.close(controller)
    return Path(directory, "line").read_text()


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_shells_complete_commands_and_options(complete):
    for line, word in {"barge expi": "expire", "barge wal rec": "receive",
                       "barge wal receive --sync": "--synchronous",
                       "barge expire --repo x --keep-y": "--keep-yearly"}.items():
        assert word in complete(line).split()
