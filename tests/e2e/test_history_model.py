"""Random merges, updates, deletes, tags, restores and upkeep, against the same steps in DuckDB."""

import os
import random

import duckdb
import pyarrow as pa
import pytest
from harness import colfs

STEPS = 400 if os.environ.get("COLFS_LONG") else 20
KEYS = 30_000
COLUMNS = "id, label, score"


class Model:
    """DuckDB's table `t` has the rows, and `ord` their order. Each version is a table `vN`."""

    def __init__(self, store, seed):
        self.store, self.path, self.rng = store, store.path / "t", random.Random(seed)
        self.db = duckdb.connect()
        self.db.sql("CREATE TABLE t(id BIGINT, label VARCHAR, score BIGINT, ord BIGINT)")
        self.next_place, self.kept, self.tags = 0, [], {}
        self.merge(rows=18_000, columns=["id", "label", "score"])
        self.settle()

    def cell(self, column):
        if self.rng.random() < 0.1:
            return None
        return self.rng.randrange(50) if column == "score" else f"w{self.rng.randrange(9)}"

    def predicate(self):
        low = self.rng.randrange(KEYS)
        high = low + self.rng.choice([3, 400, 3000])
        options = ["--where", f"id.ge.{low}", "--where", f"id.lt.{high}", "--where", "score.gt.9"]
        return options, f"id >= {low} AND id < {high} AND score > 9"

    def merge(self, rows=None, columns=None):
        ids = self.rng.sample(range(KEYS), rows or self.rng.choice([1, 30, 2500]))
        columns = columns or ["id", *self.rng.sample(["label", "score"], self.rng.randint(1, 2))]
        cells = {name: ids if name == "id" else [self.cell(name) for _ in ids] for name in columns}
        lines = [columns, *zip(*cells.values(), strict=True)]
        text = "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in lines)
        colfs("import", self.path, "-", "--key", "id", input=text)
        places = range(self.next_place, self.next_place + len(ids))
        self.next_place += len(ids)
        self.db.register("new", pa.table({**cells, "ord": places}))
        sets = ", ".join(f"{name} = new.{name}" for name in columns[1:])
        self.db.sql(f"UPDATE t SET {sets} FROM new WHERE t.id = new.id")
        self.db.sql("INSERT INTO t BY NAME FROM new ANTI JOIN t USING (id)")

    def update(self):
        options, sql = self.predicate()
        label = self.cell("label")
        colfs("update", self.path, *options, "--set", "label=" + (label or "\\N"))
        self.db.execute(f"UPDATE t SET label = ? WHERE {sql}", [label])

    def delete(self):
        options, sql = self.predicate()
        colfs("delete", self.path, *options)
        self.db.sql(f"DELETE FROM t WHERE {sql}")

    def tag(self):
        name, version = self.rng.choice("abc"), self.rng.choice(self.kept)
        colfs("tag", self.path, name, version, "--force")
        self.tags[name] = version

    def restore(self):
        name, version = self.rng.choice([*self.tags.items(), *((v, v) for v in self.kept)])
        colfs("restore", self.path, name)
        self.db.sql(f"CREATE OR REPLACE TABLE t AS FROM v{version}")

    def compact(self):
        colfs("compact", self.path)

    def vacuum(self):
        colfs("vacuum", self.store.path, "--keep", 2)
        self.kept = sorted({*self.kept[-2:], *self.tags.values()})

    def read(self, *command):
        return pa.ipc.open_file(colfs(*command, "--format", "arrow").stdout).read_all()

    def rows_of(self, version):
        return self.db.sql(f"SELECT {COLUMNS} FROM v{version} ORDER BY ord").to_arrow_table()

    def settle(self):
        version = self.store.version("t")
        self.db.sql(f"CREATE TABLE IF NOT EXISTS v{version} AS FROM t")
        self.kept = sorted({*self.kept, version})
        assert self.same("t", f"v{version}"), "a change made no version"
        assert self.read("scan", self.path).equals(self.rows_of(version))

    def same(self, one, other):
        a, b = (f"(SELECT {COLUMNS} FROM {table})" for table in (one, other))
        return not self.db.sql(f"({a} EXCEPT ALL {b}) UNION ALL ({b} EXCEPT ALL {a})").fetchall()

    def check_diff(self, first, second, key):
        self.db.register("diff", self.read("diff", self.path, first, second, *key))
        rows = f"SELECT {COLUMNS} FROM diff WHERE change IN"
        gone, came = f"{rows} ('removed', 'before')", f"{rows} ('added', 'after')"
        applied = f"((SELECT {COLUMNS} FROM v{first} EXCEPT ALL {gone}) UNION ALL {came})"
        assert self.same(applied, f"v{second}")
        assert not self.db.sql(f"{gone} INTERSECT {came}").fetchall(), "an equal row was shown"
        if key:
            both = f"SELECT id FROM v{first} INTERSECT SELECT id FROM v{second}"
            wrong = f"FROM diff WHERE (change IN ('before', 'after')) != (id IN ({both}))"
            assert not self.db.sql(wrong).fetchall()


@pytest.mark.parametrize("seed", [1, 2])
def test_every_version_and_diff_agrees_with_duckdb(store, seed):
    model = Model(store, seed)
    steps = [model.merge] * 3 + [model.update, model.delete] * 2
    steps += [model.tag, model.restore, model.compact, model.vacuum]
    for _ in range(STEPS):
        model.rng.choice(steps)()
        model.settle()
        first = model.rng.choice([*model.kept, model.kept[max(len(model.kept) - 2, 0)]])
        model.check_diff(first, model.kept[-1], model.rng.choice([[], ["--key", "id"]]))
    for name, version in model.tags.items():
        assert model.read("scan", model.path, "--version", name).equals(model.rows_of(version))
    colfs("verify", store.path)
