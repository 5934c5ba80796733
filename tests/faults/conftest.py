import sys

import pytest

collect_ignore = ["test_writing.py"] if sys.platform == "win32" else []  # needs POSIX signals and limits


@pytest.fixture
def folder(tmp_path):
    """A model's place, with nothing else in its parent."""
    (tmp_path / "models").mkdir()
    return tmp_path / "models" / "shop"
