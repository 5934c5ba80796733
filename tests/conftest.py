import gc
import hashlib
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support import missing

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "querykin"
STARTED_IN = Path.cwd()

# Kernels are tested with bounds checks. numba's cache notices neither that flag nor an edit to a callee
# in another file, so the tests get a cache of their own for each version of the kernels.
_texts = (path.read_bytes() for path in sorted(SOURCE.rglob("*.py")))
_kernels = hashlib.sha1(b"".join(text for text in _texts if b"core.jit" in text or b"import numba" in text))
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / _kernels.hexdigest()[:8]))

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin, and slow the other process
gc.set_threshold(20_000)  # as the program does, since numba's compiler makes millions of lasting objects

# The user's own settings must not reach the tests, which also need no download.
for _name in ("QUERYKIN_AUTHORIZATION", "QUERYKIN_CONFIG", "QUERYKIN_DECISIONS", "QUERYKIN_TOKEN"):
    os.environ.pop(_name, None)
os.environ["QUERYKIN_ENCODER"] = "none"

# The quick suite leaves out the tests marked `long`, and those whose ids match one of these patterns.
LONG = (
    r"/(spark|engines)/(?!test_missing)",
    r"/docs/test_pages.py::test_what_a_page_shows_works\[(?!README)",
    r"/simrank/.*at_the_precision_of_a_large_log",
    r"/study/test_report.py::test_(nothing_is_cut_off|a_page_is_self_contained)",
    r"/text/wordnet/(test_nltk|.*the_shipped_file)",
    r"/web/test_(access.py::test_a_(server|review)|review_page|page.py::(?!test_search_open))",
    r"/rules/test_carry_over.py::test_a_rule_outlasts",
)
# In these folders each case of a parametrised test reads a log or solves a graph, so it takes only a few.
SAMPLED = ("api", "entities", "faults", "graphs", "lexicon", "logs", "measures", "model", "rules", "study")
SAMPLED_CASES = 3
# The slowest folders start first, so that no process idles at the end. `logs` needs few kernels, so one
# process runs it while the other compiles them for `cli`.
FIRST = ("engines", "spark", "cli", "logs", "measures", "web")


def is_quick(config):
    """Whether this is a plain `pytest`. In CI, or if files or folders are named, no test is left out."""
    return not os.environ.get("CI") and config.args_source != pytest.Config.ArgsSource.ARGS


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left out of the quick suite")


def pytest_report_header(config):
    return ["This is the quick suite. `pytest tests` runs every test."] if is_quick(config) else []


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Commands look for settings and decisions in the current folder and the user's, so both start empty."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("current"))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # for processes that import `tests`
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder with `data/` (real logs) and `tools/`, which is not part of the repository."""
    folder = os.environ.get("QUERYKIN_SHARED")
    if not folder:
        missing("needs the real data sets: set QUERYKIN_SHARED to their folder")
    return (STARTED_IN / folder).resolve()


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
def pytest_collection_modifyitems(config, items):
    """Each folder's tests run in one process, as they share mined models and running servers."""
    if is_quick(config):
        items[:] = _quick_among(items)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_folder_of(item)))
    items.sort(key=lambda item: (*FIRST, _folder_of(item)).index(_folder_of(item)))


def _folder_of(item):
    return item.path.relative_to(ROOT / "tests").parts[0]


def _quick_among(items):
    cases = defaultdict(list)
    for item in items:
        if not (item.get_closest_marker("long") or any(re.search(pattern, item.nodeid) for pattern in LONG)):
            cases[item.path, item.originalname].append(item)
    for some in cases.values():
        if _folder_of(some[0]) in SAMPLED and len(some) > SAMPLED_CASES:
            last, steps = len(some) - 1, SAMPLED_CASES - 1
            yield from (some[last * step // steps] for step in range(SAMPLED_CASES))
        else:
            yield from some
