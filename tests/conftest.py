"""Fixtures for tests that drive the built command and a real mount."""

import pytest
from harness import Store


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
