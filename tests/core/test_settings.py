import json

import numpy as np
import pytest

from querykin import QuerykinError, Settings


def test_options_overrule_a_preset_and_none_does_not():
    settings = Settings.from_options(preset="liu", top=7, min_clicks=None)
    assert (settings.top, settings.min_clicks, settings.min_users) == (7, 2, 1)


def test_numpy_s_numbers_are_stored_as_plain_ones():
    settings = Settings.from_options(top=np.int64(7), decay=np.float32(0.5))
    assert json.dumps([settings.top, settings.decay, settings.hosts]) == "[7, 0.5, false]"


def test_methods_can_be_text_or_a_list():
    for given in ("cosine, simrank", ["cosine", "simrank"], ["cosine,simrank"]):
        assert Settings.from_options(methods=given).methods == ("cosine", "simrank")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"min_user": 2}, "min_users"),
        ({"preset": "lui"}, "liu or benz"),
        ({"top": 0}, "--top"),
        ({"top": 10**6}, "at most"),
        ({"min_users": "3"}, "--min-users"),
        ({"decay": 1.0}, "--decay"),
        ({"damping": float("nan")}, "--damping"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(QuerykinError, match=named):
        Settings.from_options(**options)


def test_flags_hold_only_what_differs_from_the_preset():
    settings = Settings.from_options(preset="benz", hosts=False, exclude=["a", "b"], columns={"tag": "T"})
    assert settings.as_flags() == [
        "--column=tag=T",
        "--exclude=a",
        "--exclude=b",
        "--no-hosts",
        "--preset=benz",
    ]
