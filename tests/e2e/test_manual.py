"""The README's and the guide's examples, run as they are written, and the manual's links."""

import re

from harness import ROOT


def blocks(page, language):
    found = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


def test_the_readme_example_runs(store):
    store.sh("""
        printf 'city,fare,tip\\nOslo,60.00,6.00\\nLima,8.00,1.00\\n' > trips.csv
        mkdir photos; echo woof > photos/rex.jpg
        printf 'path,label\\nrex.jpg,dog\\n' > labels.csv""")
    store.mounted = True
    assert store.sh(blocks("README.md", "sh")[0]) == "34\n6.00\n"
    assert store.scan("trips", "--version", "2", "--columns", "total") == "total\n66\n9\n"
    assert store.scan("trips").startswith("city,fare,tip\n")
    assert store.scan("pets") == "path,label\nrex.jpg,dog\n"


def test_the_guide_prints_what_it_shows(store):
    store.mounted = True
    for step in re.split(r"^\$ ", "".join(blocks("docs/guide.md", "console")), flags=re.M)[1:]:
        command, shown = step.split("\n", 1)
        assert store.sh(command) == shown, command


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert [link for link in links if not link.exists()] == []
    assert set(pages[1:]) <= {link.resolve() for link in links}
