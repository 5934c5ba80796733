from pathlib import Path

import pytest

from tests.support import missing

TINY = {
    "data.noun": """\
  1 A licence line
00000001 03 n 01 thing 0 000 | the top
00000002 03 n 02 Sofa 0 couch 0 001 @ 00000001 n 0000 | a seat
00000003 03 n 01 goose 0 001 @i 00000001 n 0000 | a bird
""",
    "data.verb": """\
00000001 29 v 01 restrain 0 001 @ 00000002 v 0000 01 + 02 00 | one half of a cycle
00000002 29 v 01 inhibit 0 001 @ 00000001 v 0000 01 + 02 00 | the other
00000003 29 v 01 sing 0 000 01 + 02 00 | a top
""",
    "data.adj": "",
    "data.adv": "",
    "index.noun": "couch n 1 1 @ 1 0 00000002\ngoose n 1 0 1 0 00000003\nsofa n 1 1 @ 1 1 00000002\n",
    "index.verb": "inhibit v 1 0 1 0 00000002\nrestrain v 1 0 1 0 00000001\nsing v 1 0 1 0 00000003\n",
    "index.adj": "",
    "index.adv": "",
    "noun.exc": "geese goose\n",
    "cntlist.rev": "sofa%1:03:00:: 1 7\n",
}


@pytest.fixture
def tiny_folder(tmp_path):
    for name, text in TINY.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture(scope="session")
def debian_folder():
    folder = Path("/usr/share/wordnet")
    if not (folder / "data.noun").exists():
        missing("needs Debian's wordnet-base")
    return folder
