"""What users install, used away from the checkout on the manual's own examples."""

import os
import re
import shutil
import sys
from pathlib import Path

import colfs
import pytest
from harness import COLFS, ROOT, run

TRIPS = {"city": ["Oslo", "Lima", "Oslo"], "fare": [60.5, 8.0, 12.0], "tip": [5.0, 0.0, 1.5]}
AWAY = {"PYTHONPATH": "", "COLFS_LIBRARY": "", "LD_LIBRARY_PATH": ""}
PIP_OPTIONS = "--no-build-isolation", "--no-deps", "--no-index", "--disable-pip-version-check"
# Only the packaging is under test here, and an unoptimized library builds several times sooner.
QUICK = {"SKBUILD_CMAKE_BUILD_TYPE": "None", **AWAY}
LONG_ONLY = pytest.mark.skipif(
    not os.environ.get("COLFS_LONG"), reason="builds the library once more; set COLFS_LONG=1"
)


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def with_trips(directory):
    directory.mkdir()
    colfs.write(TRIPS, directory / "store/trips")
    return directory


def commit_checkout(repository):
    """The files as they are now, committed or not."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.decode().split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for words in ["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]:
        run("git", *words, cwd=repository)


@pytest.mark.parametrize("way", ["wheel from git", pytest.param("editable", marks=LONG_ONLY)])
def test_pip_brings_the_library_and_the_examples_run(tmp_path, way):
    commit_checkout(tmp_path / "source")
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    editable = way == "editable"
    package = ["-e", tmp_path / "source"]
    if not editable:
        wheel = "wheel", *PIP_OPTIONS, "-w", tmp_path, f"git+file://{tmp_path}/source"
        run(python, "-m", "pip", *wheel, env=QUICK, timeout=900)
        package = list(tmp_path.glob("colfs-*-py3-none-linux_*.whl"))
    run(python, "-m", "pip", "install", *PIP_OPTIONS, *package, env=QUICK, timeout=900)
    if not editable:
        shutil.rmtree(tmp_path / "source")

    (installed,) = tmp_path.glob("env/lib/python*/site-packages/colfs")
    assert editable or (installed / "py.typed").exists()
    assert installed.with_name(f"colfs-{colfs.__version__}.dist-info").exists()
    maps = run(python, "-c", "import colfs; print(open('/proc/self/maps').read())", env=AWAY)
    assert str(installed / "libcolfs.so") in maps.stdout.decode()
    if not editable:
        libraries = [installed / "libcolfs.so", *installed.glob("libs/*curl*")]
        found = re.findall(r"=> (\S+)", run("ldd", *libraries, env=AWAY).stdout.decode())
        system = {Path(path).name.split(".")[0] for path in found if "/colfs/libs/" not in path}
        assert len(libraries) == 2
        assert system <= {"libc", "libm", "libresolv", "libgcc_s", "libstdc++"}
    for page in "README.md", "docs/python.md":
        directory = with_trips(tmp_path / page.replace("/", "-"))
        run(python, "-c", example(page, "python"), cwd=directory, env=AWAY)


def test_the_debian_package_does_the_main_job(store):
    run("cpack", "-B", store.directory, cwd=COLFS.parent, timeout=600)
    (package,) = store.directory.glob("colfs_*.deb")
    assert b"libfuse3" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("apt-get", "install", "--simulate", package)
    store.mounted = True
    printed = store.sh(f"""
        dpkg-deb --extract {package} root; PATH=$PWD/root/usr/bin:$PATH
        test -f root/usr/share/man/man1/colfs.1*; test -f root/usr/include/colfs.h
        colfs mount store mnt; printf 'a\\n1\\n2\\n' > mnt/t.csv; cp mnt/t.parquet mnt/u.parquet
        command -v colfs; cat mnt/u/a""")
    assert printed == f"{store.directory}/root/usr/bin/colfs\n1\n2\n"


def test_the_c_example_builds_through_pkg_config(tmp_path):
    directory = with_trips(tmp_path / "work")
    (directory / "fares.c").write_text(example("docs/c-api.md", "c"))
    run("cmake", "--install", COLFS.parent, "--prefix", tmp_path / "prefix")
    (pc,) = tmp_path.glob("prefix/**/colfs.pc")
    script = """
        cc -std=c99 -Wall -Wextra -pedantic -Werror fares.c $(pkg-config --cflags --libs colfs)
        echo 'colfs_read_options r = COLFS_READ_OPTIONS_INIT;' \
             'colfs_write_options w = COLFS_WRITE_OPTIONS_INIT;' |
            c++ -Wall -Wextra -Werror -fsyntax-only $(pkg-config --cflags colfs) \
                -include colfs.h -x c++ -
        ./a.out store/trips"""
    done = run("sh", "-ec", script, cwd=directory, env={**AWAY, "PKG_CONFIG_PATH": str(pc.parent)})
    assert done.stdout == b"72.5\n"


def test_the_library_exports_just_what_the_header_declares():
    declared = re.findall(
        r"COLFS_API [^(]*(colfs_\w+)\(", (ROOT / "src/include/colfs.h").read_text()
    )
    symbols = run("nm", "-D", "--defined-only", "-j", COLFS.with_name("libcolfs.so")).stdout
    assert sorted(symbols.decode().split()) == sorted(declared)
