import pytest

pytest.register_assert_rewrite("claims", "reader", "scratch")

from reader import Reader  # noqa: E402
from standin import StandIn  # noqa: E402


@pytest.fixture
def reader(tmp_path):
    with StandIn() as site, Reader(tmp_path, site) as reader:
        yield reader
