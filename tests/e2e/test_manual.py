"""The manual's examples, run as they are written, and its links."""

import os
import re
import shutil
import sys

import pytest
from buckets import minio
from harness import COLFS, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON = {
    "PYTHONPATH": str(ROOT / "tools/python"),
    "COLFS_LIBRARY": str(COLFS.with_name("libcolfs.so")),
}
# What marks a step that needs a program which pip does not supply.
PROGRAMS = {"duckdb -": "duckdb", "s3://": "minio"}


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def missing_for(text):
    return [name for mark, name in PROGRAMS.items() if mark in text and not shutil.which(name)]


def admit_what_was_left_out(page):
    if missing := missing_for((ROOT / page).read_text()):
        pytest.skip(f"{page} passed, but for the steps that need {' and '.join(missing)}")


@pytest.fixture
def bucket(tmp_path_factory, monkeypatch):
    """Makes s3://bucket an empty bucket on a server of our own."""
    if missing_for("s3://"):
        yield
        return
    directory = tmp_path_factory.mktemp("minio")
    with minio(directory) as server:
        server.files().create_dir("bucket")
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in server.environment(server.port, directory / "cache").items():
            monkeypatch.setenv(name, value)
        yield


def follow(store, page):
    """Runs each `$ ` line and Python block, which must print what follows it; ... is any text."""
    found = blocks(page)
    for index, (language, text) in enumerate(found):
        if language == "python":
            done = run(sys.executable, "-c", text, cwd=store.directory, env=PYTHON)
            assert ("text", (done.stdout + done.stderr).decode()) == found[index + 1]
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, shown = step.split("\n", 1)
                if not missing_for(command):
                    printed = store.sh(f"exec 2>&1; set -o pipefail; {command}")
                    pattern = ".*".join(map(re.escape, shown.split("...")))
                    assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"
        else:
            assert language == "text" and found[index - 1][0] == "python"
    assert found
    admit_what_was_left_out(page)


def test_the_readme_example_runs(store, bucket):
    store.sh("""
        printf 'city,fare\\nOslo,60.25\\nLima,8.00\\nOslo,1.50\\n' | colfs import other/t -
        colfs scan other/t --format parquet > trips.parquet
        mkdir photos; echo woof > photos/rex.jpg; echo meow > photos/tom.jpg
        printf 'path,label\\nrex.jpg,dog\\ntom.jpg,dog\\n' > labels.csv
        printf 'path,label\\ntom.jpg,cat\\n' > fixes.csv""")
    lines = blocks("README.md")[0][1].splitlines()
    store.mounted = True
    printed = store.sh("\n".join(line for line in lines if not missing_for(line)))
    assert printed.startswith("69.75\n")
    assert re.search(r"\nbefore,tom.jpg,\w+,dog\nafter,tom.jpg,\w+,cat\n$", printed)
    admit_what_was_left_out("README.md")
    assert re.search(r"Oslo\W+61.75", printed)
    shared = "colfs scan s3://bucket/store/pets --columns label"
    assert store.sh(f"{shared}; {shared} --version run-42") == "label\ndog\ncat\nlabel\ndog\ndog\n"


def test_the_guide_prints_what_it_shows(store, bucket):
    store.mounted = True
    follow(store, "docs/guide.md")


def test_the_page_on_versions_prints_what_it_shows(store):
    follow(store, "docs/versions.md")


def links(page):
    """Each link within the manual, as a file and a heading's anchor, which may be empty."""
    found = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text())
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()
