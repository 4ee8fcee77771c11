"""Random DML and DDL, and a comparison of the pages that two backups hold."""

import io
import random
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from support.instances import Instance

PAGE = 8192


def copy_rows(cursor: Any, table: str, count: int) -> None:
    lines = "".join(f"{n}\t{'x' * 100}\t({n},0)\n" for n in range(count))
    cursor.copy_from(io.StringIO(lines), table, columns=("n", "text", "place"))


class RandomWork:
    """The server needs prepared transactions, and must allow in-place tablespaces."""

    TABLES = [f"t{number}" for number in range(4)]

    def __init__(self, server: Instance, seed: int) -> None:
        self.server = server
        self.random = random.Random(seed)
        self.major = server.major()
        self.prepared: list[str] = []
        self.serial = 0
        server.sql("CREATE TABLESPACE space LOCATION ''")
        server.sql("CREATE TABLE steady AS SELECT i, repeat(md5(i::text), 10) AS text "
                   "FROM generate_series(1, 60000) i")
        for table in self.TABLES:
            self.create(table)
        self.remake_database()
        self.dwindling_rows = 9000
        self.create("dwindling")
        self.dwindle()

    def rows(self, count: int) -> str:
        return (f"SELECT i, repeat(md5((i + {self.random.randrange(10**6)})::text), 3), "
                f"point(i, i % 7) FROM generate_series(1, {count}) i")

    def create(self, table: str) -> None:
        kind = self.random.choice(["btree (n)", "hash (n)", "brin (n)", "gist (place)",
                                   "spgist (place)", "gin ((ARRAY[n]))"])
        self.server.value(f"CREATE TABLE {table} (n int, text text, place point, id serial); "
                          f"CREATE INDEX ON {table} USING {kind}; "
                          f"INSERT INTO {table} {self.rows(6000)}")

    def run_round(self) -> None:
        """Each round has every kind of step, in a random order and on random tables."""
        while self.prepared:
            verb = self.random.choice(["COMMIT", "ROLLBACK"])
            self.server.value(f"{verb} PREPARED '{self.prepared.pop()}'")
        steps: list[Callable[[Any, str], None]] = [
            self.change_rows, self.change_rows, self.shrink_and_regrow, self.vacuum, self.rewrite,
            self.roll_back, self.set_hints, self.use_database]
        for step in self.random.sample(steps, len(steps)):
            with self.server.session() as cursor:
                step(cursor, self.random.choice(self.TABLES))
        self.dwindle()
        self.prepare()

    def change_rows(self, cursor: Any, table: str) -> None:
        """The many small records make some of them span two segments."""
        share = self.random.randrange(2, 900)
        cursor.execute(f"UPDATE {table} SET text = reverse(text) WHERE n % {share} = 1")
        cursor.execute(f"DELETE FROM {table} WHERE n % {share + 1} = 0")
        cursor.execute(f"INSERT INTO {table} {self.rows(self.random.randrange(500))}")
        cursor.execute(f"SELECT FROM steady WHERE i % 499 = {self.random.randrange(499)} "
                       "FOR SHARE")

    def shrink_and_regrow(self, cursor: Any, table: str) -> None:
        cursor.execute(f"DELETE FROM {table} WHERE ctid > '({self.random.randrange(20)},0)'")
        cursor.execute(f"VACUUM {table}")
        copy_rows(cursor, table, self.random.randrange(2000, 7000))

    def dwindle(self) -> None:
        """Truncates pages that the round before has emptied, so that no record names them. From
        PostgreSQL 16 on, COPY then leaves pages of zeros in their place."""
        self.dwindling_rows -= 250
        with self.server.session() as cursor:
            cursor.execute("VACUUM dwindling")
            copy_rows(cursor, "dwindling", self.dwindling_rows)
            cursor.execute("DELETE FROM dwindling WHERE ctid > '(1,0)'")
            cursor.execute("VACUUM (TRUNCATE false) dwindling")

    def vacuum(self, cursor: Any, _table: str) -> None:
        for table in self.random.sample(self.TABLES, 3):
            cursor.execute(f"VACUUM {self.random.choice(['', 'FREEZE', 'ANALYZE'])} {table}")

    def rewrite(self, cursor: Any, table: str) -> None:
        there = f"ALTER TABLE {table} SET TABLESPACE"
        choices: list[list[str]] = [
            [f"VACUUM FULL {table}"], ["VACUUM FULL pg_class"], [f"REINDEX TABLE {table}"],
            [f"TRUNCATE {table}", f"INSERT INTO {table} {self.rows(5000)}"],
            [f"ALTER TABLE {table} SET UNLOGGED", f"ALTER TABLE {table} SET LOGGED"],
            [f"{there} space"], [f"{there} space", f"{there} pg_default"], []]
        for statement in self.random.choice(choices):
            cursor.execute(statement)
        if self.random.random() < 0.2:
            cursor.execute(f"DROP TABLE {table}")
            self.create(table)

    def roll_back(self, cursor: Any, table: str) -> None:
        cursor.execute(f"BEGIN; CREATE TABLE doomed AS TABLE {table}; "
                       f"INSERT INTO {table} {self.rows(300)}; ROLLBACK")

    def set_hints(self, cursor: Any, table: str) -> None:
        cursor.execute(f"SELECT count(*) FROM {table}; SET enable_seqscan = off; "
                       f"SELECT count(text) FROM {table} WHERE n < 3000")

    def remake_database(self) -> None:
        """It keeps its OID where the server allows that, so its files get their former paths."""
        strategy = self.random.choice(["FILE_COPY", "WAL_LOG"])
        self.server.value("DROP DATABASE IF EXISTS other")
        self.server.value("CREATE DATABASE other"
                          + (f" OID 900000 STRATEGY {strategy}" if self.major >= 15 else ""))

    def use_database(self, cursor: Any, _table: str) -> None:
        if self.random.random() < 0.6:
            self.remake_database()
        else:
            for place in ("space", "pg_default"):
                cursor.execute(f"ALTER DATABASE other SET TABLESPACE {place}")
        with self.server.session("other") as other:
            for _ in range(self.random.randrange(1, 30)):
                self.serial += 1
                other.execute(f"CREATE VIEW view_{self.serial} AS SELECT {self.serial}")

    def prepare(self) -> None:
        """The transaction stays open across the backups."""
        self.serial += 1
        self.prepared.append(name := f"prepared_{self.serial}")
        self.server.value(f"BEGIN; CREATE TABLE {name} AS {self.rows(500)}; "
                          f"PREPARE TRANSACTION '{name}'")


def without_hints(page: bytes) -> bytes:
    """As PostgreSQL's own check of WAL consistency sees a page."""
    masked = bytearray(page)
    lower, _, special = struct.unpack_from("=HHH", page, 12)
    masked[8:10] = masked[20:22] = masked[22:24] = bytes(2)
    masked[10] &= ~3
    for place in range(24, lower, 4):
        (pointer,) = struct.unpack_from("=I", page, place)
        if special < PAGE:
            struct.pack_into("=I", masked, place, pointer & ~(3 << 15))
        elif pointer >> 15 & 3 == 1:
            masked[(pointer & 0x7FFF) + 21] &= 0xF0
    is_spgist_cache = page[-2:] == b"\x82\xff" and page[-8] & 1
    return bytes(masked[:24 if is_spgist_cache else special])


def relation_files(root: Path) -> dict[Path, bytes]:
    """A dropped relation leaves an empty file until the next checkpoint."""
    return {path.relative_to(root): path.read_bytes()
            for top in ("base", "global", "pg_tblspc") for path in (root / top).rglob("*")
            if re.fullmatch(r"\d+(_vm|_init)?(\.\d+)?", path.name) and path.is_file()
            and path.stat().st_size > 0}


def differing_pages(one: Path, other: Path) -> Iterator[str]:
    """Hint bits aside. Visibility maps must be the same to the bit."""
    ours, theirs = relation_files(one), relation_files(other)
    for path in sorted(ours.keys() | theirs.keys()):
        left, right = ours.get(path, b""), theirs.get(path, b"")
        if len(left) != len(right):
            yield f"{path} has {len(left)} and {len(right)} bytes"
        elif left != right:
            for start in range(0, len(left), PAGE):
                pages = left[start:start + PAGE], right[start:start + PAGE]
                if pages[0] != pages[1] and ("_vm" in path.name or without_hints(pages[0])
                                             != without_hints(pages[1])):
                    yield f"{path} differs in block {start // PAGE}"
