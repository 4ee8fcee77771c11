"""What a repository stores of different kinds of data, beside the same data in a plain archive."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench import workloads
from bench.measure import Bench, Row, size_row
from support import postgres
from support.programs import hand_to, run

# The columns and their distributions follow TPC-H's specification.
LINEITEM = """
CREATE TABLE lineitem AS
WITH words AS (SELECT string_to_array(
  'furiously quickly carefully blithely slyly final ironic regular express special pending bold '
  'even silent unusual deposits requests packages accounts foxes ideas theodolites instructions '
  'dependencies excuses platelets asymptotes sleep wake are cajole haggle nag use boost affix '
  'detect integrate about above according across after against along the', ' ') w),
items AS (SELECT n, 1 + floor(random() * 50) quantity, 1 + floor(random() * 200000)::int part,
  date '1992-01-01' + (abs(hashint4(n / 4)) % 2400) ordered, 1 + floor(random() * 121)::int delay
  FROM generate_series(0, 1199999) n)
SELECT (n / 32 * 32 + n / 4 % 8 + 1)::bigint l_orderkey, part l_partkey,
  (part + floor(random() * 4)::int * 2500) % 10000 + 1 l_suppkey, n % 4 + 1 l_linenumber,
  quantity::numeric(15, 2) l_quantity,
  (quantity * (90000 + part / 10 % 20001 + 100 * (part % 1000)) / 100)::numeric(15, 2) l_price,
  (floor(random() * 11) / 100)::numeric(15, 2) l_discount,
  (floor(random() * 9) / 100)::numeric(15, 2) l_tax,
  (CASE WHEN ordered + delay > '1995-06-17' THEN 'N' WHEN random() < 0.5 THEN 'R' ELSE 'A' END
    )::char(1) l_returnflag,
  (CASE WHEN ordered + delay > '1995-06-17' THEN 'O' ELSE 'F' END)::char(1) l_linestatus,
  ordered + delay l_shipdate, ordered + 30 + floor(random() * 61)::int l_commitdate,
  ordered + delay + 1 + floor(random() * 30)::int l_receiptdate,
  (ARRAY['DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN'])[1 + floor(random() * 4)]
    ::char(25) l_shipinstruct,
  (ARRAY['REG AIR', 'AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'FOB'])[1 + floor(random() * 7)]
    ::char(10) l_shipmode,
  left((SELECT string_agg(w[1 + (floor(random() * 1e6)::int + k) % cardinality(w)], ' ')
        FROM generate_series(n, n + 6) k), 10 + floor(random() * 34)::int)::varchar(44) l_comment
FROM items, words"""
# Each row has the fields of one package, as "NAME: VALUE" lines.
PACKAGES = """
CREATE TABLE packages AS SELECT n::int id, substring(body FROM 'Package: (\\S+)') name, body
FROM string_to_table(pg_read_file('packages'), E'\\n\\n') WITH ORDINALITY AS each (body, n)"""


def tables(bench: Bench) -> Path:
    """A stopped cluster with one database for each kind of table. `kinds` in it has a directory
    for each kind, with links to the files of that kind."""
    def make(directory: Path) -> None:
        postgres.create_cluster(directory)
        (directory / "packages").write_text(run("apt-cache", "dumpavail"))
        hand_to(postgres.USER, directory)
        with postgres.running(directory) as server:
            def sql(database: str, text: str) -> str:
                return postgres.tool("psql", *server.connection, "-XAtqc", text, database)

            files = {}
            for name, statement in (("pgbench", ""), ("lineitem", LINEITEM), ("text", PACKAGES)):
                sql("postgres", f"CREATE DATABASE {name}")
                if statement:
                    sql(name, f"SELECT setseed(0.5); {statement}")
                else:
                    postgres.tool("pgbench", *server.connection, "-iqs", "20", name)
                files[name] = sql(name, "SELECT pg_relation_filepath(oid) FROM pg_class "
                                        "WHERE oid >= 16384 AND relfilenode > 0").split()
            # The WAL after a checkpoint is mostly images of pages.
            sql("postgres", "CHECKPOINT")
            first = sql("postgres", "SELECT pg_walfile_name(pg_switch_wal())").strip()
            run("cp", "-a", directory / "base", directory / "loaded")
            postgres.tool("pgbench", *server.connection, "-nt", "30000", "pgbench")
            last = sql("postgres", "SELECT pg_walfile_name(pg_switch_wal())").strip()
            (directory / "kinds" / "wal").mkdir(parents=True)
            for path in (directory / "pg_wal").iterdir():
                if first < path.name <= last:
                    shutil.copy(path, directory / "kinds" / "wal")
        for name, paths in files.items():
            (directory / "kinds" / name).mkdir()
            for file in map(Path, paths):
                (directory / "loaded" / file.relative_to("base")).rename(
                    directory / "kinds" / name / file.name)
        (directory / "kinds" / "random").mkdir()
        (directory / "kinds" / "random" / "bytes").write_bytes(
            random.Random(1).randbytes(200 << 20))

    return bench.directory / workloads.cluster(bench, "tables", make) / "kinds"


def sizes(bench: Bench) -> Iterator[Row]:
    kinds = tables(bench)
    for name, title in (("pgbench", "pgbench's tables and indexes"), ("lineitem", "`lineitem`"),
                        ("text", "a table of mostly text"), ("wal", "pgbench's WAL"),
                        ("random", "random bytes")):
        bench.shell(f"rm -rf sized; barge init -q -r sized; cd {kinds};"
                    f" barge backup -q -r {bench.directory}/sized --files {name};"
                    f" tar c {name} | zstd -q -1 -f -o {bench.directory}/sized.tar.zst")
        peer = (bench.directory / "sized.tar.zst").stat().st_size
        stored = workloads.bytes_below(bench.directory / "sized")
        yield size_row(f"stored of {title}", "`tar | zstd -1`", peer, stored,
                       1.03 if name == "random" else 0)
    bench.shell("rm -r sized sized.tar.zst")


JOBS = {"sizes": sizes}
