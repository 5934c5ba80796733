import numpy as np
import pytest

from querykin.core.errors import QuerykinError
from querykin.text.wordnet.database import SHIPPED, shipped_wordnet
from querykin.text.wordnet.parser import parse_folder
from querykin.text.wordnet.similarity import Grounding


def test_the_shipped_file_is_what_the_parser_makes(debian_folder):
    parsed = parse_folder(debian_folder).arrays()
    for name, array in shipped_wordnet().arrays().items():
        np.testing.assert_array_equal(array, parsed[name], strict=True, err_msg=name)


def test_princetons_notice_goes_with_it():
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in SHIPPED.with_name("NOTICE").read_text()


def test_a_users_folder_with_a_cycle(tiny_folder):
    grounding = Grounding(
        ["sofas", "couch", "geese", "restrain", "inhibit", "sing"], parse_folder(tiny_folder)
    )
    paths = grounding.paths(np.array([0, 0, 3, 3]), np.array([1, 2, 4, 5]))
    assert paths.length[:3].tolist() == [0, 2, 1]
    assert paths.found[3]
    assert paths.distance[1] == pytest.approx(np.log(10 / 8) + np.log(10 / 1))


def test_counts_from_the_sense_index_with_windows_line_ends(tiny_folder):
    expected = parse_folder(tiny_folder).frequencies()
    (tiny_folder / "cntlist.rev").unlink()
    (tiny_folder / "index.sense").write_text("sofa%1:03:00:: 00000002 1 7\n")
    for path in tiny_folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(parse_folder(tiny_folder).frequencies(), expected)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("index.verb", None, r"Cannot read .*index\.verb"),
        ("data.verb", "00000001 29 v", r"data\.verb, line 1"),
        ("data.noun", "", "cut off"),
    ],
)
def test_a_broken_folder_is_refused(tiny_folder, name, text, message):
    if text is None:
        (tiny_folder / name).unlink()
    else:
        (tiny_folder / name).write_text(text)
    with pytest.raises(QuerykinError, match=message):
        parse_folder(tiny_folder)
