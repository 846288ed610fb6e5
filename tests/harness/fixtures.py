"""The fixtures that every suite has. tests/run loads this as a plugin of pytest."""

import pytest

pytest.register_assert_rewrite("harness.eventually", "harness.process", "harness.scratch", "harness.server")

from harness.mock_server import MockServer  # noqa: E402
from harness.scratch import Scratch  # noqa: E402


@pytest.fixture
def user(tmp_path):
    with Scratch(tmp_path) as scratch:
        yield scratch


@pytest.fixture(scope="module")
def shared_user(tmp_path_factory):
    with Scratch(tmp_path_factory.mktemp("shared")) as scratch:
        yield scratch


@pytest.fixture
def site():
    with MockServer() as server:
        yield server


@pytest.fixture
def other_site():
    with MockServer() as server:
        yield server
