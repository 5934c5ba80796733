import pytest

import querykin
from tests.lexicon import shop


@pytest.fixture(scope="session", params=range(3))
def planted(request):
    return querykin.mine(shop.log(shop.rows_of(request.param)), top=60, quiet=True)
