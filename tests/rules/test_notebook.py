"""A review in a notebook."""

import pytest

import querykin


def test_rules_are_listed_decided_and_exported_without_a_file(demo_folder, tmp_path, capsys):
    model = querykin.load(demo_folder, decisions=tmp_path / "decisions.jsonl")
    review = model.review()
    first, second, third = review.rules()[:3]
    review.accept(first, "zebra => okapi", note="checked")
    review.reject(second.id, third.link)
    rows = {row["rule"]: row for row in review.table().to_pylist()}
    assert len(rows) == len(review.rules())
    decided = [rows[str(rule.link)] for rule in (first, second, third)]
    assert [(row["status"], row["ships"]) for row in decided] == [
        ("accepted", True),
        *[("rejected", False)] * 2,
    ]
    assert rows["zebra => okapi"]["note"] == "checked"
    assert "zebra => zebra, okapi\n" in model.export("solr")
    assert model.export("csv").startswith(("decision", '"decision'))
    assert "source" in model.export("pairs").partition("\n")[0]
    assert capsys.readouterr().out == ""
    assert "2 accepted" in repr(review)
    assert all(len(repr(each)) < 100 for each in (first, review.export("solr"), review.since(model)))
    with pytest.raises(querykin.QuerykinError, match="not a rule"):
        review.accept("sofa")
