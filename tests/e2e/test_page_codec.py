"""The page codec, on the pages that real servers write."""

import random
import shutil
from pathlib import Path

import pytest

from driving import assert_same_content, result_of, shell

pytestmark = pytest.mark.in_memory

INDEXES = {"btree": "(n, label)", "hash": "(n)", "gist": "(place)", "spgist": "(place)",
           "gin": "(tags)", "brin": "(id, n) WITH (pages_per_range = 1)"}


def make_relations(server):
    """Returns the file of a table and of an index of each type. They have dead and moved tuples."""
    assert set(server.value("SELECT array_agg(amname::text) FROM pg_am WHERE amtype = 'i'")) == set(
        INDEXES)
    server.sql("SELECT setseed(0.5); CREATE TABLE heap AS SELECT id, (random() * 5000)::int n, "
               "nullif(md5(id::text), md5('7')) AS label, point(id % 97, id % 89) place, "
               "ARRAY[id % 3000, id % 7] tags FROM generate_series(1, 20000) id")
    for method, columns in INDEXES.items():
        server.sql(f"CREATE INDEX {method} ON heap USING {method} {columns}")
    for statement in ("DELETE FROM heap WHERE id % 5 = 0", "VACUUM heap",
                      "UPDATE heap SET n = n + 1 WHERE id % 7 = 0", "CHECKPOINT"):
        server.sql(statement)
    return {name: server.directory / server.value(f"SELECT pg_relation_filepath('{name}')")
            for name in ("heap", *INDEXES)}


def mutated(content, generator):
    content = bytearray(content)
    for page in range(0, len(content), 8192):
        for _ in range(generator.randrange(3)):
            content[page + generator.randrange(generator.choice([24, 500, 8192]))] ^= (
                1 << generator.randrange(8))
    return content


@pytest.mark.parametrize("major", [13, 18], indirect=True)
def test_pages_of_every_kind_come_back_exactly_and_take_less_space(fleet, major):
    server = fleet.create_small("main")
    files = make_relations(server)
    server.sql("SELECT pg_switch_wal(); UPDATE heap SET n = n + 1 WHERE id % 50 = 1; CHECKPOINT")
    server.stop()
    with_most_images = max((server.directory / "pg_wal").glob("0*"),
                           key=lambda path: path.read_bytes().count(b"\x04\x20"))
    files["wal"] = Path(shutil.copy(with_most_images, "."))
    generator = random.Random(major)
    for name, file in files.items():
        Path(name).mkdir()
        shutil.copy(file, f"{name}/real")
        shell(f"barge init -r {name}.repo --parity off")
        stored = result_of(f"backup -r {name}.repo --files {name}")["bytes_stored"]
        plain = result_of(f"create -o {name}.tar.zst {name}")["archive_bytes"]
        assert stored < 0.95 * plain + 2000, name
        for number in range(5):
            Path(f"{name}/{number}").write_bytes(mutated(file.read_bytes(), generator))
        shell(f"barge backup -r {name}.repo --files {name} && barge extract -r {name}.repo -C out")
        assert_same_content(name, f"out/{name}")
