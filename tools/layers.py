"""Checks that includes point down the layers, and that no folder has too many modules.

Usage: layers.py FILE...
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. A folder may include itself and those on earlier lines.
LAYERS = [
    ["codec"],
    ["src/base", "src/include"],
    ["src/manifest"],
    ["src/store"],
    ["src/table/layout"],
    ["src/table/zonemap"],
    ["src/table/write"],
    ["src/format", "src/keyed"],
    ["src/blob"],
    ["src/query", "src/diff"],
    ["src/render", "src/files"],
    ["src/dataset"],
    ["src/upkeep"],
    ["src/remote"],
    ["src/locate"],
    ["src/api", "fs"],
    ["tools"],
    ["tests"],
]
# A library's header, and the only folder that may know it.
CONFINED = {"sqlite3.h": "src/manifest", "fuse": "fs", "curl/": "src/remote"}
# The names that only some folders may use.
RESERVED = {
    r"cf_txn_(begin|commit)\(": ["src/table/write", "src/dataset/change.c", "tools/benchmark"],
    r"cf_(catalog_\w+|store_lock)\(": ["src", "tools"],
}
MODULES_MAX = 17
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}


def is_in(path: str, *folders: str) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in folders)


def faults_of(path: str) -> Iterator[str]:
    own = next((folder for folder in HEIGHTS if is_in(path, folder)), None)
    if own is None:
        yield "its folder has no place in tools/layers.py"
    if own in (None, "tests"):
        return
    text = Path(path).read_text()
    for header in re.findall(r'^#include ["<](.+)[">]', text, re.MULTILINE):
        for folder, height in HEIGHTS.items():
            if is_in(header, folder) and folder != own and height >= HEIGHTS[str(own)]:
                yield f"it includes {header}, which is not below {own}"
        for start, folder in CONFINED.items():
            if header.startswith(start) and own != folder:
                yield f"only {folder} may include {header}"
    for pattern, users in RESERVED.items():
        if (used := re.search(pattern, text)) and not is_in(path, *users):
            yield f"only {', '.join(users)} may use {used[0].rstrip('(')}"


def main(paths: list[str]) -> bool:
    faults = [f"{path}: {fault}" for path in paths for fault in faults_of(path)]
    modules = defaultdict(set)
    for path in map(Path, paths):
        if not is_in(str(path), "tests"):
            modules[path.parent].add(path.stem)
    for folder, names in modules.items():
        if len(names) > MODULES_MAX:
            faults.append(f"{folder}: {len(names)} modules; split the folder")
    for fault in faults:
        print(fault, file=sys.stderr)
    return not faults


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
