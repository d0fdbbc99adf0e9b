"""Input past a limit is refused by name; input below the limits takes bounded memory."""

import os
import subprocess

import pytest
from harness import COLFS

MIB = 1 << 20
LONG = os.environ.get("COLFS_LONG") == "1"


def endless(start, unit):
    return f"printf '%s' '{start}'; yes '{unit * (4096 // len(unit))}' | tr -d '\\n'"


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        pytest.param("seq -s, 10001", "10,000 columns", id="header"),
        pytest.param("seq -s';' 10001", "10,000 columns", id="header of semicolons"),
        pytest.param(endless("a,b\n", ","), "10,000 columns", id="row"),
        pytest.param("seq -f '{\"k%g\":1}' 10001", "10,000 columns", id="keys"),
        pytest.param("printf 'a,%0256d\\n1,2\\n' 0", "255 bytes", id="name"),
        pytest.param("printf '{\"%0256d\":1}' 0", "255 bytes", id="key"),
        pytest.param(endless("a\n", "x"), "256 MiB", id="cell"),
        pytest.param("printf 'a,b\\n\"'; yes 1,2", "256 MiB", id="open quote"),
        pytest.param(endless('{"a":"', "x"), "256 MiB", id="JSON string"),
        pytest.param(endless('{"a":', "["), "256 deep", id="nesting"),
    ],
)
def test_input_past_a_limit_is_refused_in_bounded_address_space(store, source, limit):
    script = f"{{ {source}; }} | (ulimit -v 3900000; colfs import store/t - 2>&1 || echo $?)"
    *message, status = store.sh(script).splitlines()
    assert status == "1" and limit in message[0], message


def test_input_at_the_limits_is_taken(store):
    name, nested = "n" * 255, "[" * 255 + "]" * 255
    store.sh("colfs import store/t -", input=f'{{"{name}":{nested}}}')
    assert store.scan("t") == f"{name}\n{nested}\n"
    size = (256 if LONG else 40) * MIB
    store.sh(f"{{ echo a; head -c {size} /dev/zero | tr '\\0' x; }} | colfs import store/t -")
    assert int(store.sh("colfs scan store/t | wc -c")) == size + 3


def peak_of_import(store, file):
    """Import a file, and return the most memory that it took, in bytes."""
    report = store.directory / "peak"
    command = ["time", "-f", "%M", "-o", report, COLFS, "import", store.path / "t", file]
    subprocess.run(command, check=True, timeout=120)
    return int(report.read_text()) * 1024


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_ten_times_the_rows_take_no_more_memory(store, suffix):
    file, peaks = store.directory / f"t.{suffix}", []
    line = "{0},{0}.25,name {0}\n" if suffix == "csv" else '{{"a":{0},"b":{0}.25,"c":"name {0}"}}\n'
    block = "".join(line.format(n * 7919) for n in range(50_000))
    for blocks in (5, 50):
        with file.open("w") as out:
            out.writelines(["a,b,c\n" * (suffix == "csv"), *[block] * blocks])
        peaks.append(peak_of_import(store, file))
        assert int(store.scan("t", "--count")) == blocks * 50_000
    assert peaks[1] < peaks[0] + 16 * MIB


def test_the_widest_table_imports_in_under_a_gibibyte(store):
    file, rows = store.directory / "t.csv", 10_000 if LONG else 1000
    lines = [",".join(f"{(c + r) % 97}.5" for c in range(10_000)) + "\n" for r in range(10)]
    with file.open("w") as out:
        out.writelines([",".join(f"c{c}" for c in range(10_000)) + "\n", *lines * (rows // 10)])
    assert peak_of_import(store, file) < 1024 * MIB
    last = store.scan("t", "--columns", "c9999", "--format", "text").split()
    assert last == [f"{(9999 + r % 10) % 97}.5" for r in range(rows)]
