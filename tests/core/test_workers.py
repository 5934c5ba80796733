import numpy as np
import pytest
from threadpoolctl import threadpool_info

from querykin.core.workers import Workers, spans


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("count", [1, 40])
def test_blocks_come_in_order_with_one_thread_of_blas(threads, count):
    """With more, sums would be rounded in another order."""
    np.ones((2, 2)) @ np.ones(2)
    workers = Workers(threads)

    def block(start, _stop):
        return start, {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    found = workers.run(lambda: list(workers.spread(block, spans(count, 1))))
    assert found == [(start, {1}) for start in range(count)]
