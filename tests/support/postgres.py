"""PostgreSQL clusters that listen on a private socket."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.programs import CACHE, IS_ROOT, Argument, as_user, hand_to, run

USER = "postgres"


def bin_directory() -> Path:
    """Debian's newest, unless TEST_PGBIN names another server's."""
    if "TEST_PGBIN" in os.environ:
        return Path(os.environ["TEST_PGBIN"])
    return max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")),
               key=lambda path: float(path.parent.name))


def bin_directory_of(major: int) -> Path:
    """Debian's, or where ./dev puts that version from conda-forge."""
    if (debian := Path(f"/usr/lib/postgresql/{major}/bin/initdb")).exists():
        return debian.parent
    return (Path("/var/cache/barge") if IS_ROOT else CACHE) / f"postgresql-{major}" / "bin"


def tool(name: str, *arguments: Argument) -> str:
    return run(*as_user(USER), bin_directory() / name, *arguments)


def create_cluster(directory: Path, segment_mebibytes: int = 16, checksums: bool = True) -> None:
    directory.mkdir()
    hand_to(USER, directory)
    tool("initdb", "-D", directory, "-U", USER, "-A", "trust", "--data-checksums", "--no-sync",
         "-E", "UTF8", "--locale=C", f"--wal-segsize={segment_mebibytes}")
    if not checksums:  # initdb's default depends on its version.
        tool("pg_checksums", "--disable", "--no-sync", "-D", directory)


class Server:
    def __init__(self, socket_directory: Path) -> None:
        self.connection: list[Argument] = ["-h", socket_directory, "-U", USER]

    def sql(self, query: str) -> str:
        return tool("psql", *self.connection, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", query).strip()

    def fingerprint(self) -> dict[str, str]:
        """The number of rows and a hash of them, for each table."""
        rows = self.sql("""
            SELECT oid::regclass, (xpath('//digest/text()', query_to_xml(format(
              'SELECT count(*) || '' '' || coalesce(md5(string_agg(t::text, '''' ORDER BY t::text)),
                 '''') AS digest FROM %s t', oid::regclass), false, true, '')))[1]
            FROM pg_class WHERE relkind = 'r' AND oid >= 16384""")
        return dict(row.split("|") for row in rows.splitlines())

    def major(self) -> int:
        return int(self.sql("SHOW server_version_num")) // 10000

    def amcheck(self) -> None:
        if (bin_directory() / "pg_amcheck").exists():
            tool("pg_amcheck", *self.connection, "--install-missing", "--heapallindexed",
                 "postgres")
        else:  # PostgreSQL 13 can check only indexes.
            self.sql("""CREATE EXTENSION IF NOT EXISTS amcheck;
                SELECT bt_index_check(oid, true) FROM pg_class WHERE relkind = 'i'
                AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')""")


@contextlib.contextmanager
def running(directory: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="barge-socket-") as name:
        sockets = Path(name)
        hand_to(USER, sockets)
        log = sockets / "log"
        try:
            tool("pg_ctl", "-D", directory, "-l", log, "-w", "start",
                 "-o", f"-k {sockets} -c listen_addresses= -c fsync=off")
        except RuntimeError as error:
            raise RuntimeError(log.read_text()) from error
        try:
            yield Server(sockets)
        finally:
            if (directory / "postmaster.pid").exists():
                tool("pg_ctl", "-D", directory, "-w", "-t", "600", "stop")
