import pytest

pytest.register_assert_rewrite("claims", "reader")

from reader import Reader  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="write the pages under docs/reference/generated/ anew")


@pytest.fixture
def reader(tmp_path, site):
    with Reader(tmp_path, site) as reader:
        yield reader
