"""Each operation at one and ten times the size, and how its time and memory grow."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from figures import Figure
from rig import COLFS, FULL_ROWS, Rig, remove

FACTOR = 10
# Linear work grows tenfold, and quadratic work a hundredfold.
TIME_AT_MOST = 20


@dataclass
class Dimension:
    """Scripts that run in order beside `s`, which is mounted on `mnt`. $N is the size."""

    size: int
    prepare: str
    operations: dict[str, str]


UPKEEP = {"verify": "colfs verify s", "info": "colfs info s", "copy": "colfs copy s s2"}
AFTER = {"verify after that": "colfs verify s", "vacuum": "colfs vacuum s --keep 1"}
DIMENSIONS = {
    "rows": Dimension(
        300_000,
        "(echo id,name; seq $N | sed 's/.*/&,n&/') > in; printf 'id,name\\n7,x\\n' > fix",
        {
            "import": "colfs import s/t in",
            "scan": "colfs scan s/t",
            "read a column": "cat mnt/t/name",
            "write a column": "seq $N > mnt/t/more",
            "merge a row": "colfs import s/t fix --key id",
            "diff": "colfs diff s/t --key id",
            "stats": "colfs stats s/t",
            **UPKEEP,
            "delete": "colfs delete s/t --where id.lt.$((N / 2))",
            "compact": "colfs compact s/t",
            **AFTER,
        },
    ),
    "columns": Dimension(
        300,
        "(seq -s, -f c%g $N; seq -s, $N) > in",
        {
            "import": "colfs import s/t in",
            "scan": "colfs scan s/t",
            "ls -l": "ls -l mnt/t",
            **UPKEEP,
            "rm -r": "rm -r mnt/t",
            **AFTER,
        },
    ),
    "files": Dimension(
        1000,
        "mkdir in; seq $N | split -l 1 -a 5 - in/",
        {
            "add": "colfs add s/added/files in",
            "cp -r": "mkdir mnt/t; cp -r in mnt/t/files",
            "ls -l": "ls -l mnt/t/files",
            "tar -c": "tar -cC mnt/t files | cat",
            **UPKEEP,
            "rm -r": "rm -r mnt/t/files",
            **AFTER,
        },
    ),
    "versions": Dimension(
        200,
        "(echo id; seq 9000) > in",
        {
            "append a row each": "for i in id $(seq $N); do echo $i >> mnt/t.csv; done",
            "append a block each": "for i in $(seq $N); do colfs import s/u in --append; done",
            "log": "colfs log s/t",
            "ls .versions": "ls mnt/t/.versions",
            **UPKEEP,
            "restore": "colfs restore s/u 1",
            **AFTER,
        },
    ),
    "datasets": Dimension(
        200,
        "printf 'a\\n1\\n' > in",
        {
            "create": "for i in $(seq $N); do cat in > mnt/t$i.csv; done",
            "ls -l": "ls -l mnt",
            **UPKEEP,
            "rm -r": "rm -r mnt/*",
            **AFTER,
        },
    ),
}


def measure(rig: Rig, dimension: Dimension, size: int) -> dict[str, tuple[float, int]]:
    """Each operation's seconds, and the peak memory of its commands or of the daemon."""
    start = f"export N={size} PATH={shlex.quote(str(COLFS.parent))}:$PATH; "
    found = {}
    rig.sh(start + dimension.prepare)
    for name, script in dimension.operations.items():
        with rig.mount("s") as daemon:
            took, peak = rig.timed_with_peak(start + script)
            found[name] = took, max(daemon.memory(), peak)
    for name in "s", "s2", "in", "fix":
        remove(rig.scratch / name)
    return found


def scaling(rig: Rig) -> Iterator[Figure]:
    """Operations at ten times the rows, columns, files, versions and datasets."""
    for unit, dimension in DIMENSIONS.items():
        size = max(2, dimension.size * min(rig.rows, FULL_ROWS) // FULL_ROWS)
        small, large = measure(rig, dimension, size), measure(rig, dimension, size * FACTOR)
        for name, (took, memory) in large.items():
            before, held = small[name]
            note = f"memory {held / 1e6:.0f} to {memory / 1e6:.0f} MB, {memory / held:.1f}x"
            label = f"{name}, {size * FACTOR:,} {unit}"
            yield Figure(label, took, "s", "a tenth", before, None, TIME_AT_MOST, True, note)
