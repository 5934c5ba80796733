from dataclasses import asdict

import querykin
from tests.web.conftest import RARE


def test_results_are_the_library_s_and_any_text_is_answered(server, shop):
    model = querykin.load(shop)
    for text in ("Sofa", "lether couch", RARE):
        expected = [asdict(result) for result in model.results(text, top=2)]
        assert expected and server.get("/api/results", params={"q": text, "top": 2}).json() == expected
    assert "this search" not in server.get("/api/results", params={"q": RARE}).text
    assert server.get("/api/results?q=zzzz").json() == []
    assert server.get("/api/results?q=sofa&top=0").status_code == 422
