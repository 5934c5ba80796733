import pytest

from tests.rules.support import mine_shop


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """The decisions file is looked for in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QUERYKIN_DECISIONS", raising=False)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return mine_shop(tmp_path_factory.mktemp("shop"))
