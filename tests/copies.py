"""A store with some history, and all that can be read of a dataset, for the tests of copies."""

import json
import random

import pyarrow as pa
from harness import colfs


def load(dataset, text, *options, **more):
    return colfs("import", dataset, "-", "--format", "csv", *options, input=text, **more)


def fill(store):
    """`trips` has pages, a tail, deletions, a message and tags; `pets` has files."""
    load(store / "trips", "id,city\n" + "".join(f"{n},c{n * n % 977}\n" for n in range(20_000)))
    load(store / "trips", "id,city\n20000,late\n", "--append", "-m", "one more")
    colfs("delete", store / "trips", "--where", "city.eq.c4")
    colfs("tag", store / "trips", "clean")
    load(store / "trips", "id,tip\n5,1.5\n", "--key", "id")
    folder = store.with_name(store.name + "-files") / "d"
    folder.mkdir(parents=True)
    chance = random.Random(1)
    for n in range(12):
        (folder / f"{n}.txt").write_bytes(chance.randbytes(1_200_000 if n == 0 else 300 * n))
    colfs("add", store / "pets/files", folder.parent)
    (folder / "1.txt").write_text("changed")
    (folder / "2.txt").unlink()
    colfs("add", store / "pets/files", folder.parent, "--delete")


def log(dataset):
    return json.loads(colfs("log", dataset, "--json").stdout)


def versions(dataset):
    return sorted(entry["version"] for entry in log(dataset))


def contents(dataset):
    """Each version's line of the log and its table with any files, and the tags."""
    found = {"tags": colfs("tag", dataset).stdout}
    for entry in log(dataset):
        number = entry["version"]
        table = colfs("scan", dataset, "--version", number, "--format", "arrow", "--blobs").stdout
        found[number] = (entry, pa.ipc.open_file(table).read_all())
    return found
