"""Fixtures for tests that drive the built command and a real mount."""

import tempfile
from pathlib import Path

import crashes
import pytest
from harness import Store


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    with tempfile.TemporaryDirectory() as folder:
        crashes.watch(Path(folder))
        yield Path(folder)
        assert not crashes.collect(Path(folder))


@pytest.fixture(autouse=True)
def nothing_crashes(sanitizer_reports):
    """Ends after the test's other fixtures, and so after they have unmounted."""
    yield
    faults = crashes.collect(sanitizer_reports)
    assert not faults, "\n".join(faults)


@pytest.fixture
def store(tmp_path):
    """A store that is not made or mounted yet. It is unmounted afterwards."""
    made = Store(tmp_path)
    yield made
    made.close()


@pytest.fixture
def mnt(store):
    """The mount point of `store`, mounted."""
    return store.mount()


@pytest.fixture
def files(mnt):
    """An empty blob column, of the dataset `tree`."""
    (mnt / "tree/files").mkdir(parents=True)
    return mnt / "tree/files"
