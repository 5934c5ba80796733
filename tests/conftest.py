import hashlib
import os
from pathlib import Path

import pytest

from tests.support import missing

SOURCE = Path(__file__).parent.parent / "src" / "querykin"

# Kernels are tested with bounds checks. numba's cache notices neither that flag nor an edit to a callee
# in another file, so the tests get a cache of their own for each version of the kernels.
_texts = (path.read_bytes() for path in sorted(SOURCE.rglob("*.py")))
_kernels = hashlib.sha1(b"".join(text for text in _texts if b"core.jit" in text or b"import numba" in text))
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(SOURCE.parents[1] / ".numba_cache" / _kernels.hexdigest()[:8]))

os.environ.setdefault("QUERYKIN_ENCODER", "none")  # the tests need no download


@pytest.fixture(scope="session")
def shared():
    """The folder with `data/` (real logs) and `tools/`, which is not part of the repository."""
    folder = os.environ.get("QUERYKIN_SHARED")
    if not folder:
        missing("needs the real data sets: set QUERYKIN_SHARED to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The demo model with every method. Tests only read it."""
    import querykin

    folder = tmp_path_factory.mktemp("demo") / "shop"
    querykin.demo(folder, methods="all", quiet=True)
    return folder


@pytest.fixture(autouse=True)
def _unreviewed_models(request):
    """A model remembers its decisions file, so one that tests share must forget it after each test."""
    yield
    for value in request.node.funcargs.values():
        folder = getattr(getattr(value, "store", None), "folder", value)
        if isinstance(folder, Path) and folder.is_dir():
            (folder / "decisions-location.json").unlink(missing_ok=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each folder's tests run in one process, as they share mined models and running servers."""
    folders = {item: item.path.relative_to(Path(__file__).parent).parts[0] for item in items}
    for item, folder in folders.items():
        item.add_marker(pytest.mark.xdist_group(folder))
    # The slowest folders start first, so that no process idles at the end.
    items.sort(key=lambda item: folders[item] not in ("engines", "spark"))
