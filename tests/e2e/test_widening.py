"""Numbers stay what they were through any run of widening, deleting, compacting and restoring."""

import os
import random
from decimal import Decimal

import pytest
from harness import colfs

STEPS = 1000 if os.environ.get("COLFS_LONG") else 40
TYPES = ["int8", "uint16", "int64", "decimal(6,1)", "decimal(38,4)", "float64"]
RARE = ["300", "-70000", "0.5", "2.125", "1e20", "9007199254740993", "1234567890123456789012"]


def number(text):
    return None if text in ("", "\\N") else Decimal(text)


class Model:
    """A version is a list of rows, each an id and a number. Changes that are refused make none."""

    def __init__(self, store, seed):
        self.store = store
        self.random = random.Random(seed)
        self.path = store.mnt / "t"
        self.ids = 1
        store.load("t", "id,n\n0,1\n", "--type", "n=int8")
        self.versions = {1: [(0, Decimal(1))]}

    @property
    def now(self):
        return self.versions[max(self.versions)]

    def texts(self, count):
        texts = [self.random.choice(["", str(self.random.randrange(90))]) for _ in range(count)]
        if texts and self.random.random() < 0.4:
            texts[self.random.randrange(count)] = self.random.choice(RARE)
        return texts

    def attempt(self, *arguments, **options):
        done = colfs(*arguments, status=None, **options)
        assert done.returncode == 0 or b"does not fit" in done.stderr, done.stderr

    def append(self):
        rows = list(enumerate(self.texts(self.random.choice([1, 5, 150, 1500])), self.ids))
        self.ids += len(rows)
        cut = self.random.choice([[], [], ["--fragment-rows", 40]])
        text = "id,n\n" + "".join(f"{at},{text}\n" for at, text in rows)
        self.attempt("import", self.path, "-", "--append", *cut, input=text)
        return self.now + [(at, number(text)) for at, text in rows]

    def write(self):
        texts = self.texts(len(self.now))
        self.store.sh("cat > mnt/t/n", input="".join(f"{t}\n" for t in texts), status=None)
        return [(at, number(text)) for (at, _), text in zip(self.now, texts, strict=True)]

    def alter(self):
        self.attempt("alter", self.path, "n", "--type", self.random.choice(TYPES))
        return self.now

    def delete(self):
        limit = self.random.choice([60, 89, 1000])
        colfs("delete", self.path, "--where", f"n.gt.{limit}")
        return [(at, n) for at, n in self.now if n is None or n <= limit]

    def tidy(self):
        colfs(*self.random.choice([["compact"], ["index", "--rows-per-zone", 33]]), self.path)
        return self.now

    def restore(self):
        version = self.random.choice(list(self.versions))
        colfs("restore", self.path, version)
        return self.versions[version]

    def step(self):
        changes = [self.append, self.append, self.write, self.alter, self.alter, self.delete]
        rows = self.random.choice([*changes, self.tidy, self.restore])()
        self.versions.setdefault(self.store.version("t"), rows)

    def check(self, directory, rows):
        values = [n for _, n in rows]
        text = (directory / "n").read_text()
        assert [number(line) for line in text.splitlines()] == values
        assert (directory / "n").stat().st_size == len(text)
        small = (directory / ".where/n.lt.2.2/id").read_text().split()
        assert small == [str(at) for at, n in rows if n is not None and n < Decimal("2.2")]
        nulls, low, high = (directory / ".schema").read_text().splitlines()[2].split("\t")[2:5]
        present = [n for n in values if n is not None]
        assert int(nulls) == len(values) - len(present)
        assert number(low) == min(present, default=None)
        assert number(high) == max(present, default=None)


@pytest.mark.parametrize("seed", [1, 2])
def test_numbers_outlast_random_changes_of_type(store, mnt, seed):
    model = Model(store, seed)
    for _ in range(STEPS):
        model.step()
        model.check(model.path, model.now)
    for version, rows in model.versions.items():
        model.check(model.path / ".versions" / str(version), rows)
    colfs("vacuum", store.path, "--keep", 1)
    colfs("verify", store.path)


@pytest.mark.parametrize("code", ["007", "+5", "00.5"])
@pytest.mark.parametrize("kind", ["int64", "decimal(9,2)", "float64"])
def test_codes_renamed_over_numbers_are_refused(store, mnt, code, kind):
    store.load("t", f"n,code\n1,3\n2,{code}\n", "--type", f"n={kind}")
    before = store.scan("t")
    with pytest.raises(OSError, match="Invalid argument"):
        (mnt / "t/code").rename(mnt / "t/n")
    assert store.scan("t") == before
    assert f'line 2: the string value "{code}"' in (mnt / ".errors").read_text()


def test_plain_numbers_in_strings_can_be_renamed_over_numbers(store, mnt):
    store.load("t", "n,text\n1,0\n2,\n3,-70\n4,007\n", "--type", "text=string")
    colfs("delete", mnt / "t", "--where", "n=4")
    (mnt / "t/text").rename(mnt / "t/n")
    assert store.scan("t", "--format", "jsonl") == '{"n":0}\n{"n":null}\n{"n":-70}\n'


def test_float32_widens_only_if_its_values_print_the_same(store, mnt):
    more = "a\n0.123456789012\n"
    store.load("t", "a\n1.5\n1200\n0.25\n10000000000\n\nNaN\n-0\n", "--type", "a=float32")
    store.load("t", more, "--append")
    assert (
        mnt / "t/a"
    ).read_text() == "1.5\n1200\n0.25\n10000000000\n\\N\nNaN\n-0\n0.123456789012\n"

    store.load("u", "a,b\n0.1,1e0\n", "--type", "a=float32")
    refusal = colfs("import", mnt / "u", "-", "--append", input=more, status=1)
    assert b"colfs alter" in refusal.stderr
    with pytest.raises(OSError, match="Invalid argument"):
        (mnt / "u/a").rename(mnt / "u/b")
    assert store.scan("u") == "a,b\n0.1,1\n"

    colfs("alter", mnt / "u", "a", "--type", "float64")
    store.load("u", more, "--append")
    assert (mnt / "u/a").read_text() == "0.10000000149011612\n0.123456789012\n"


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("edit", ["sed -i 5000s/.*/7/ a", "sed 5000s/.*/7/ a > b2; mv b2 a"])
def test_a_column_that_is_written_again_keeps_its_unchanged_pages(store, columns, edit):
    numbers = random.Random(1).choices(range(2**40), k=100_000)
    rest = ",x" * (columns - 1)
    store.load("t", f"a{rest}\n" + "".join(f"{n}{rest}\n" for n in numbers))
    before = set(store.data_files())
    store.mount()
    numbers[4999] = 7
    assert store.sh(f"cd mnt/t; {edit}; cat a").split() == [str(n) for n in numbers]
    assert sum(file.stat().st_size for file in set(store.data_files()) - before) < 50_000
    colfs("verify", store.path)


def test_alter_reads_flags_compact_dates_and_times_in_utc(store):
    store.load("t", "flag,day,at,n\n0,20120101,2024-03-01 12:00:00,2\n1,,,20121301\n")
    for column, kind in ("flag", "bool"), ("day", "date"), ("at", "timestamptz"):
        colfs("alter", store.path / "t", column, "--type", kind)
    assert store.scan("t").splitlines()[1:] == [
        "false,2012-01-01,2024-03-01 12:00:00+00,2",
        "true,,,20121301",
    ]
    for kind in "bool", "date":
        refusal = colfs("alter", store.path / "t", "n", "--type", kind, status=1).stderr
        assert b"line 1" in refusal
