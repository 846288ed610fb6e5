import pytest

pytest.register_assert_rewrite("claims", "reader")

from reader import Reader  # noqa: E402


@pytest.fixture
def reader(tmp_path, site):
    with Reader(tmp_path, site) as reader:
        yield reader
