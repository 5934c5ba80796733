"""The commands and programs that a page shows, in its order."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]

_CODE = re.compile(r"^```(\w*)\n(.*?)^```|`((?:querykin|python|pytest) [^`]+)`", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"(?:.*[\\|]\n)*.+")


class Example(NamedTuple):
    kind: str
    """A block's language, or `inline`."""
    text: str

    @property
    def commands(self):
        return _COMMAND.findall(self.text)


def examples_of(page):
    for kind, block, inline in _CODE.findall(page.read_text(encoding="utf-8")):
        if inline:
            yield Example("inline", " ".join(inline.split()))
        elif kind in ("sh", "bash") or block.startswith("querykin "):
            yield Example("shell", block)
        else:
            yield Example(kind, block)
