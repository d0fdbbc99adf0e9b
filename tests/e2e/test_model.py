"""Random changes through the mount and the command match a plain model, in every version."""

import os
import random

import pytest
from harness import colfs

STEPS = 2000 if os.environ.get("COLFS_LONG") else 120


def text_of(values):
    return "".join(("\\N" if value is None else str(value)) + "\n" for value in values)


def csv_of(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join("" if cell is None else str(cell) for cell in r) + "\n" for r in rows)


class Model:
    """A version is a dict of lists. Names start with n for numbers, and with s for strings."""

    def __init__(self, store, seed):
        self.store = store
        self.random = random.Random(seed)
        self.name = "t"
        self.versions = []
        self.serial = 0

    @property
    def path(self):
        return self.store.mnt / self.name

    @property
    def now(self):
        return self.versions[-1]

    @property
    def rows(self):
        return len(next(iter(self.now.values())))

    def new_name(self, kind=None):
        self.serial += 1
        return f"{kind or self.random.choice('ns')}{self.serial}"

    def any_column(self):
        return self.random.choice(list(self.now))

    def values(self, name, count):
        numbers = [self.random.randrange(-5, 20) for _ in range(count)]
        values = numbers if name[0] == "n" else [f"w{number}" for number in numbers]
        return [None if at and self.random.random() < 0.1 else v for at, v in enumerate(values)]

    def table(self, names, sizes):
        count = self.random.choice(sizes)
        return {name: self.values(name, count) for name in names}

    def replace_rows(self):
        table = self.table([self.new_name() for _ in range(3)], [1, 7, 40, 9000])
        self.path.with_suffix(".csv").write_text(csv_of(table))
        return table

    def append(self):
        added = self.table([*self.now, *[self.new_name()] * self.random.randrange(2)], [1, 3, 5000])
        if self.random.random() < 0.5:
            self.store.load(self.name, csv_of(added), "--append")
        else:
            with open(self.path.with_suffix(".csv"), "a") as file:
                file.write(csv_of(added))
        return {name: self.now.get(name, [None] * self.rows) + added[name] for name in added}

    def write_column(self):
        name = self.random.choice([self.any_column(), self.new_name()])
        values = self.values(name, self.rows)
        path = self.path / self.random.choice([name, ".scratch"])
        path.write_text(text_of(values))
        path.rename(self.path / name)
        return {**self.now, name: values}

    def rename_column(self):
        old = self.any_column()
        new = self.new_name(old[0])
        (self.path / old).rename(self.path / new)
        return {new if name == old else name: values for name, values in self.now.items()}

    def rename_over(self):
        old, new = self.any_column(), self.any_column()
        if old == new or old[0] != new[0] or len(self.now) < 3:
            return None
        (self.path / old).rename(self.path / new)
        return {name: self.now[old if name == new else name] for name in self.now if name != old}

    def drop_column(self):
        if len(self.now) < 3:
            return None
        dropped = self.any_column()
        (self.path / dropped).unlink()
        return {name: values for name, values in self.now.items() if name != dropped}

    def delete(self):
        name = self.any_column()
        value = self.random.choice(self.now[name])
        kept = [at for at, cell in enumerate(self.now[name]) if cell != value]
        if not kept:
            return None
        colfs(
            "delete", self.path, "--where", f"{name}.null" if value is None else f"{name}={value}"
        )
        return {name: [values[at] for at in kept] for name, values in self.now.items()}

    def restore(self):
        if len(self.versions) < 2:
            return None
        version = self.random.randrange(1, len(self.versions))
        colfs("restore", self.path, version)
        return self.versions[version - 1]

    def rename_dataset(self):
        old, self.name = self.path, self.new_name("t")
        old.rename(self.path)
        return self.now

    def refuse(self):
        with pytest.raises(OSError, match="Invalid argument"):
            (self.path / self.any_column()).write_text("1\n" * (self.rows + 1))

    def remount(self):
        self.store.remount()

    def step(self):
        common = [self.append, self.write_column, self.delete, self.drop_column, self.rename_over]
        rare = [self.replace_rows, self.rename_column, self.restore, self.rename_dataset]
        made = self.random.choice([*common, *common, *rare, self.refuse, self.remount])()
        if made is not None:
            self.versions.append(made)

    def check(self, directory, columns):
        assert os.listdir(directory) == list(columns)
        assert (directory / ".rows.csv").read_text() == csv_of(columns)
        name = self.random.choice(list(columns))
        assert (directory / name).read_text() == text_of(columns[name])


@pytest.mark.parametrize("seed", [1, 2])
def test_random_changes_match_a_model_in_every_version(store, mnt, seed):
    model = Model(store, seed)
    model.versions.append(model.replace_rows())
    for _ in range(STEPS):
        model.step()
        model.check(model.path, model.now)
    store.remount()
    assert store.version(model.name) == len(model.versions)
    for number, columns in enumerate(model.versions, 1):
        model.check(model.path / ".versions" / str(number), columns)
    colfs("verify", store.path)
